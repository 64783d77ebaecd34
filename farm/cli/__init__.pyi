from . import following, lab_json, pasted, remote, shell, submitting

__all__ = ["following", "lab_json", "pasted", "remote", "shell", "submitting"]
