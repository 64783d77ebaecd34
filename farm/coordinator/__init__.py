"""Drives runs: plans them, hands attempts to workers and records what comes back."""
