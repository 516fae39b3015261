"""From the command line to a checked config, and to the parts that it names."""
