"""The views of measured time."""
