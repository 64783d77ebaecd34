"""Runs inside the environment under test. Python 3.8 or later; imports nothing of farm."""
