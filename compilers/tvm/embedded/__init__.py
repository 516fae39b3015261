"""Code that scripts embed to apply and follow passes. The host reads these files as text."""
