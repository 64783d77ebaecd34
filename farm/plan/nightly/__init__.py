"""Tests a new nightly build against the last one that was tested."""
