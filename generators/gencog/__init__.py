"""GenCoG."""
