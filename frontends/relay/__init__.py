"""Writes a graph as Relay."""
