"""Basic blocks of a stock TVM library."""
