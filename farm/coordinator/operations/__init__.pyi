from . import jobs, lab, nightly, results, runs, storage, triage

__all__ = ["jobs", "lab", "nightly", "results", "runs", "storage", "triage"]
