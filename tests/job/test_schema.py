import json

import jsonschema
import pytest
import yaml

from farm.job.read.schema import KEYS, schema_text
from tests.support.jobs import JOBS

DOCS = JOBS.parent / "docs"


def test_the_committed_schema_is_current():
    assert (DOCS / "job.schema.json").read_text() == schema_text(), "run python -m farm.job.read.schema"


def test_the_reference_names_every_key():
    page = (DOCS / "reference" / "job-file.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in page] == []


def test_the_schema_accepts_every_example():
    for path in JOBS.glob("*/job.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(schema_text()))


@pytest.mark.parametrize("text", ["name: a", "{model: a, script: b}", "{model: a, devices: cpu}"])
def test_the_schema_rejects_what_the_loader_would(text):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), json.loads(schema_text()))
