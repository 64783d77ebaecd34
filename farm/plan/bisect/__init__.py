"""Narrows each change to two neighbouring builds."""
