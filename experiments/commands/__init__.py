"""One module for each `graphcov` command."""
