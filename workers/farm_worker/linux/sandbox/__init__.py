"""Confines a stranger's code: with bubblewrap where that works, and otherwise with Landlock."""
