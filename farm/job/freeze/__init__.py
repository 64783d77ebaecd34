"""Turns a job into a matrix of exact builds and devices."""
