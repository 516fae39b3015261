"""Runs cases on the TVM under test, in a sandbox."""
