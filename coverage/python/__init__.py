"""Lines of TVM's Python package."""
