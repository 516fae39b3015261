"""Code that scripts embed. It runs beside a compiler, so it keeps to Python 3.8."""
