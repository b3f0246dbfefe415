"""Finds a TensorFlow model's weights, and tells parameters from state."""
