"""A job that comes as JSON has not been through the loader's checks."""

import pytest
from fastapi.testclient import TestClient

from farm_web.app import create_app
from tests.support.imagined import imagined_coordinator


@pytest.mark.parametrize(("axis", "sets"), [("openvino", []), ("sets", [{"openvino": "latest"}])])
def test_a_variant_whose_package_is_named_like_the_only_axis_is_refused(settings, axis, sets):
    variant = {"repro": {"kind": "command", "command": "true"}, "packages": {axis: ["1"]}}
    job = {"name": "job", "variants": [variant], "sets": sets}
    with imagined_coordinator(settings) as coordinator:
        client = TestClient(create_app(coordinator), "http://localhost")
        answer = client.post("/api/v1/previews", json={"job": job})
    assert answer.status_code == 422
    assert "is an axis of the job, not a package" in answer.json()["error"]
