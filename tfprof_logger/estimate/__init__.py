"""Estimates from the rows: which tensors are alive, and the least time on a machine."""
