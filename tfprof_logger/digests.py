"""Short names for contents."""


def digest(data: bytes) -> str:
    """A hash that tells one content from another, in 24 hexadecimal digits."""
    import hashlib  # Slow to import, and of no use to a model file.

    return hashlib.sha256(data).hexdigest()[:24]
