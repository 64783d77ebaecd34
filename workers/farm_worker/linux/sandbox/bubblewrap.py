"""The better sandbox: namespaces, made by bubblewrap."""

import os
import shutil

from farm.records.errors import LabError
from farm.records.settings import Settings
from farm_worker.linux.sandbox.view import USER_ID, View, all_binds, masks, system_links


def command(settings: Settings, view: View) -> list[str]:
    """The words to put before a command. It becomes process 1, so nothing outlives it."""
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise LabError("bubblewrap is not installed")
    binds = all_binds(view)
    covered = masks(settings, binds)
    mounts = [(bind.at, ["--bind" if bind.writable else "--ro-bind", str(bind.source)]) for bind in binds]
    mounts += [(mask, ["--tmpfs"]) for mask in covered]
    mounts += [(node, ["--dev-bind", str(node)]) for node in view.nodes]

    words = [bwrap, "--unshare-all", "--unshare-user", "--as-pid-1", "--cap-drop", "ALL"]
    words += ["--share-net"] if view.network else []
    words += ["--die-with-parent"] if view.ends_with_parent else []
    words += ["--uid", str(USER_ID), "--gid", str(USER_ID), "--dev", "/dev", "--proc", "/proc"]
    # The kernel lets the host's root write these even with no capabilities.
    words += ["--ro-bind", "/proc/sys", "/proc/sys"]
    for link in system_links():
        words += ["--symlink", os.readlink(link), str(link)]
    for at, how in sorted(mounts, key=lambda mount: len(mount[0].parts)):
        words += [*how, str(at)]
    # These live in memory, where files would escape the limit on it.
    for folder in (*covered, "/dev", "/"):
        words += ["--remount-ro", str(folder)]
    return words
