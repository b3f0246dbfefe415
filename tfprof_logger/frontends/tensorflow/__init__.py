"""Reads TensorFlow's files and live objects into the IR."""
