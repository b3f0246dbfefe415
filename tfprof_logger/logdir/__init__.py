"""Reads and writes a log directory: the op log, events, traces and steps."""
