"""Every access to a file: local and remote paths, archives, atomic writes and text."""
