"""Code that scripts embed to apply optional passes. The host reads these files as text."""
