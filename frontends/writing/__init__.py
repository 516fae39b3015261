"""What all writers share: literals, the result check, and the frame of a script."""
