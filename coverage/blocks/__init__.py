"""Basic blocks of a stock library."""
