from . import jobs, lab, nightly, results, runs, storage, triage
from .declaration import operation

__all__ = ["jobs", "lab", "nightly", "operation", "results", "runs", "storage", "triage"]
