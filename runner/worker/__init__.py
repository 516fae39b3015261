"""Runs in the interpreter of the TVM under test: Python 3.8, no graphcov installed."""
