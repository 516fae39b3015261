"""GenCoG: incremental, diversity-directed generation."""
