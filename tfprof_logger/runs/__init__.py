"""Joins what a run recorded to the ops that were counted."""
