"""Graph generators, all behind `protocol.Generator`."""
