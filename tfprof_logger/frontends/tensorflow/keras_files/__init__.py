"""Programs from .keras and .h5 files."""
