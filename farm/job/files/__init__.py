"""Finds and checks the files that travel with a job."""
