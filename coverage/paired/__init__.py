"""Python lines beside another meter, in one run."""
