"""Readers of models. Each folder turns one kind of source into the IR."""
