"""What graphcov needs from a compiler, and a folder for each that it knows."""
