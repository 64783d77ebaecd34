"""Searches that start from a failing cell: for workarounds, and for a smaller model."""
