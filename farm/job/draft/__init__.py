"""Writes a first job file from a repro or a bug report."""
