"""Draws a node of one operator anew, where its operands and attributes depend on each other."""
