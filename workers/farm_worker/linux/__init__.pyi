from .launcher import LinuxLauncher
from .sandbox.choice import INSTALL_BUBBLEWRAP, SandboxKind, choose_sandbox, confine, problem_with

__all__ = ["INSTALL_BUBBLEWRAP", "LinuxLauncher", "SandboxKind", "choose_sandbox", "confine", "problem_with"]
