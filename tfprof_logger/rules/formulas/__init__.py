"""Shapes, small values and costs as plain functions. They know no op, so every front end's rules can share them."""
