"""Lines of the compiler's Python package."""
