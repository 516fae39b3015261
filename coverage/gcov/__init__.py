"""C++ lines of an instrumented build."""
