"""The sandbox keeps its promises to an ordinary user as well as to root."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

NOBODY = 65534


def as_another_user(needed):
    """The words that make root an ordinary user, and an ordinary user the root of a namespace."""
    if os.getuid():
        return ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "0", "--gid", "0"]
    # A Python under /root is out of that user's reach, so this mount namespace opens a way to it.
    closed = {above for path in needed for above in path.parents if not above.stat().st_mode & 0o001}
    mounts = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    for path in needed:
        mounts += [word for above in reversed(path.parents[:-1]) for word in ("--dir", above)]
        mounts += ["--ro-bind", path, path]
    user = shlex.split(f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups")
    return ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", *mounts, *user]


@pytest.mark.parametrize("kind", ["bubblewrap", "Landlock-2"])
def test_the_sandboxs_tests_pass_as_the_other_kind_of_user(pytestconfig, kind):
    root = pytestconfig.rootpath
    needed = [path.resolve() for path in (Path(sys.base_prefix), root, Path(sys.prefix))]
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, os.getuid() or NOBODY, -1)
        tests = [sys.executable, "-m", "pytest", "tests/worker/linux/test_sandbox.py", "-q", "--tb=short"]
        tests += ["-k", f"[{kind} or -{kind}]", "-p", "no:cacheprovider", f"--basetemp={home}/t"]
        variables = {"HOME": home, "PATH": f"{sys.base_prefix}/bin:/usr/bin:/bin", "CI": "true"}
        done = subprocess.run(
            [*as_another_user(needed), *tests], cwd=root, env=variables, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
