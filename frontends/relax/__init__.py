"""Writes a graph as Relax."""
