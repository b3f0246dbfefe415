"""Runs a model, to time its ops or to profile its Python."""
