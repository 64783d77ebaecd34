"""Watched jobs: their schedule, their nights, and who is told."""
