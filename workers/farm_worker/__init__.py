"""Runs attempts on this machine's devices and says what it saw."""
