"""A job may be a stranger's, so it takes no file but its own unless the user agrees."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from farm.cli.output import agrees, can_ask, say
from farm.job.files.allowed_paths import real
from farm.job.read.job_file import LoadedJob
from farm.job.wording import listing
from farm.records.errors import InputError
from farm.report.text import counted, one_line


def require_consent(loaded: LoadedJob, allowed: Sequence[Path]) -> None:
    places = [real(Path(os.path.expanduser(path))) for path in allowed]
    for path, place in zip(allowed, places, strict=True):
        if not os.path.exists(place):
            raise InputError(f"--allow: there is no file or folder {path}.")
    others = [path for path in loaded.outside if not any(map(path.is_relative_to, places))]
    if not others:
        return
    names = [one_line(str(path)) for path in others]
    wanted = f"takes {counted(len(names), 'file')} that may be private"
    if not can_ask():
        raise InputError(
            f"the job {wanted}: {listing(names)}. "
            "A file outside its folder, a hidden one, or one in your home folder could end up in its report. "
            "If you trust the job, "
            f"allow each file or a folder that holds them, as in --allow {shlex.quote(names[0])}",
            loaded.outside[others[0]],
        )
    # All of them, or a job could bury a key among many harmless files.
    say("\n  ".join([f"The job {wanted}, and its report could show what is in them:", *names]))
    if not agrees("Allow that?"):
        raise InputError("you did not allow those files, so nothing was sent or run.")
