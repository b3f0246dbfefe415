"""Finds gaps in a TensorFlow graph that no single op shows."""
