"""Runs in the interpreter of the compiler under test: Python 3.8, no graphcov installed."""
