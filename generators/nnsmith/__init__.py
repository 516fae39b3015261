"""NNSmith, the real package, with its graphs converted to ours."""
