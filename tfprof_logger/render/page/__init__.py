"""The interactive page, and the data that its scripts draw."""
