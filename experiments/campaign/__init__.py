"""Runs one campaign: generates cases, runs them, and commits them in order."""
