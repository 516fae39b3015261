"""The coverage-guided generator."""
