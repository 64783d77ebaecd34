"""From a job file to the matrix that it means."""
