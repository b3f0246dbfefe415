"""All that executes a model."""
