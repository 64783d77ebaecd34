"""`farm rerun --shell`: a person in the place of the repro."""

import os
import pty
import shlex
import shutil
import subprocess
import sys
from contextlib import closing, nullcontext
from dataclasses import replace
from threading import Event

from farm.records.errors import InputError
from farm.records.hosts import Host
from farm.records.protocol import Work
from farm.records.settings import Settings
from farm.records.setup import Setup
from farm_worker.attempt.faults import refusal
from farm_worker.attempt.file_cache import Fetch
from farm_worker.attempt.runner import find_device
from farm_worker.attempt.scratch import kill_residents
from farm_worker.attempt.workspace import Workspace, open_site, stage
from farm_worker.devices.providers import access_to
from farm_worker.environments import Environments
from farm_worker.linux.locks import take_turn


def open_shell(settings: Settings, host: Host, setup: Setup, device_id: str, fetch: Fetch) -> int:
    """Returns the shell's exit code."""
    if problem := refusal(setup, host):
        raise InputError(problem)
    site = open_site(settings, host, Environments(settings, sandboxed=host.sandboxed))
    device, never = find_device(host, device_id), Event()
    access = access_to(site.settings, device_id, setup.target)
    work = Work(attempt=0, run=0, ordinal=0, device=device_id, setup=setup)
    # A person can sit in a shell for hours: it holds a physical device, but takes no slot from runs.
    turn = take_turn(site.settings.cache / "locks", device, 1, alone=False, stop=never)
    with (
        closing(site.yard),
        closing(site.environments),
        site.environments.use(setup.environment, fetch, never) as installed,
        stage(site, work, installed, access, fetch, never, shortcuts=False) as staged,
        turn if device.exclusive else nullcontext(),
    ):
        print("This folder is removed when you leave the shell. To run the repro:", file=sys.stderr)
        print(f"  {shlex.join(staged.command)}", file=sys.stderr, flush=True)
        try:
            return _interact(site.sandbox(replace(staged.view(), ends_with_parent=True)), staged)
        finally:
            kill_residents(staged.scratch)


def _interact(sandbox: list[str], staged: Workspace) -> int:
    variables = {"TERM": os.environ.get("TERM", "dumb"), "PS1": r"farm:\W\$ ", **staged.variables}
    size = shutil.get_terminal_size()
    start = [
        f"stty rows {size.lines} cols {size.columns} 2>/dev/null",
        f"cd {shlex.quote(str(staged.launch.cwd))} || exit",
        shlex.join(["exec", "env", "--", *map("=".join, variables.items()), "/bin/bash", "--norc"]),
    ]
    command = ["/usr/bin/env", "-i", *sandbox, "/bin/sh", "-c", "\n".join(start)]
    # Never the user's own terminal as the controlling one: a repro could type commands into it.
    if sys.stdin.isatty():
        return os.waitstatus_to_exitcode(pty.spawn(command))
    return subprocess.run(command, start_new_session=True, check=False).returncode
