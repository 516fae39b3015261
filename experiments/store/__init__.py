"""The run folder: its files, and the totals that they record."""
