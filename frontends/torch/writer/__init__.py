"""Writes a graph as an `nn.Module`."""
