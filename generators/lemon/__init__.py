"""LEMON."""
