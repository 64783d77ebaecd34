"""The example workflow cannot run here, so it is held against the real command line."""

import shlex
import tomllib
from pathlib import Path

import typer
import yaml

from farm.cli.main import app

ROOT = Path(__file__).parents[1]
WORKFLOW = yaml.safe_load((ROOT / "docs" / "examples" / "nightly-workflow.yml").read_text())
LINES = [
    line.strip() for step in WORKFLOW["jobs"]["nightly"]["steps"] for line in step.get("run", "").splitlines()
]
CALLS = [line for line in LINES if line.startswith("farm ")]


def parse(line):
    """The command's name. Raises on an unknown command, option or choice, and runs nothing."""
    command, words = typer.main.get_command(app), shlex.split(line)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    return command.make_context(command.name, words).info_name


def test_the_example_workflow_uses_only_commands_and_options_that_exist():
    assert [parse(line) for line in CALLS] == ["add", "run"]


def test_the_example_workflow_installs_farm_before_it_calls_it():
    name = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["name"]
    before = "\n".join(LINES[: LINES.index(CALLS[0])])
    assert f'install "{name} @ ' in before and "$GITHUB_PATH" in before
