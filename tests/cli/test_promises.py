"""What the docs promise of the output is what the commands print."""

import re
from pathlib import Path
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

from farm.cli.lab_json import device_json
from farm.cli.main import app
from farm.records.lab import DeviceStatus, RunningCell, Waiting
from farm.records.matches import Match
from farm.records.nightly import NightReport
from farm.records.report import RunReport
from farm.report.csv import render_csv
from tests.support.command import farm_json, write_job
from tests.support.drivers import build_deb, npu_driver_folder
from tests.support.fleets import HOST
from tests.support.reports import sketch

DOCS = Path(__file__).parents[2] / "docs" / "reference"


def read_promises():
    """By command or object: each field with the object that it holds. A nameless field is merged in."""
    promises = {}
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / "json.md").read_text(), re.M):
        (title, *_), _, *rows = ([one.strip() for one in line.split("|")[1:]] for line in table.splitlines())
        for first, second, *_ in rows:
            owner = title.partition("field of a ")[2]
            names, fields = (owner, first) if owner else (first, second)
            for name in names.replace("`", "").split(", "):
                found = re.findall(r"(?=[`(])(?:`(\w+)` ?)?(?:\(([a-z ]+)\))?", fields)
                promises.setdefault(name, []).extend(found)
    return promises


PROMISES = read_promises()


def fields_of(name):
    return {
        key: inner
        for field, held in PROMISES[name]
        for key, inner in ({field: held} if field else fields_of(held)).items()
    }


def check(name, value):
    for one in value if isinstance(value, list) else [value]:
        for field, held in fields_of(name).items():
            assert field in one, f"{name} lacks {field}"
            if held and one[field]:
                check(held, one[field])


def outline(annotation):
    """A record's fields, and those of the records in it, as if none were empty."""
    if inner := get_args(annotation):
        return outline(inner[0])
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {name: outline(field.annotation) for name, field in annotation.model_fields.items()}
        return fields | dict.fromkeys(annotation.model_computed_fields)
    return None


def with_json(command, name):
    if any("--json" in option.opts for option in command.params):
        yield name
    for word, inner in getattr(command, "commands", {}).items():
        yield from with_json(inner, f"{name} {word}")


def test_the_docs_list_exactly_the_commands_that_take_json():
    listed = {name.removesuffix(" --dry-run") for name in PROMISES if name.startswith("farm ")}
    assert listed == set(with_json(get_command(app), "farm"))


def test_commands_print_the_fields_that_the_docs_promise(settings, tmp_path, monkeypatch):
    def run(command, *args, **options):
        printed = farm_json(*command.split(), *args, **options)
        check(f"farm {command}", printed)
        return printed

    (tmp_path / "nightlies").mkdir()
    monkeypatch.setenv("FARM_NIGHTLY_INDEX", (tmp_path / "nightlies").as_uri())
    job = write_job(tmp_path, "openvino: none", "raise RuntimeError('the stride is not supported')")
    run("submit --dry-run", job)
    [cell] = run("submit", job)["rows"][0]["cells"]
    run("runs")
    run("cancel", 1)
    run("log", 1, cell["id"])
    run("match", "-", input="RuntimeError: the stride is not supported")
    run("nightly add", write_job(tmp_path, "", "pass"))
    run("nightly run", code=3)
    run("nightly list")
    run("drivers add", "new", build_deb(npu_driver_folder(tmp_path / "npu"), "1.10.0-2"))
    run("drivers")
    run("doctor")
    cpu = run("devices")["devices"][0]
    assert (cpu["name"], cpu["reason"], cpu.keys()) == ("cpu", None, fields_of("device").keys())
    [worker] = run("lab status")["workers"]
    assert (worker["host"], worker["reason"], worker.keys()) == (
        cpu["host"],
        None,
        fields_of("worker").keys(),
    )
    assert run("lab drain", cpu["host"], "--reason", "new fan")["reason"] == "new fan"
    run("lab offline", cpu["host"], "cpu")
    run("lab online", cpu["host"])
    run("token create", "ana", "--role", "user")
    run("token list")
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
    run("clean")


def test_objects_that_are_often_absent_have_their_promised_fields_too():
    for name, record in {"run": RunReport, "match": Match, "night": NightReport, "wait": Waiting}.items():
        check(name, outline(record))
    cell = RunningCell(run=1, job="int8", cell=2, version="2024.3.0", attempt=3)
    check("device", device_json("nuc", DeviceStatus(device=HOST.devices[0], state="busy", running=(cell,))))


def test_the_csv_has_the_promised_columns_and_then_its_axes():
    [promised] = re.findall(r"^    (run,.*)", (DOCS / "reports.md").read_text(), re.M)
    assert render_csv(sketch("p")).splitlines()[0].replace('"', "") == f"{promised},axis:device"
