"""What farm does as it was told, but not in silence."""

from tests.support.command import farm, write_job


def test_a_job_that_reaches_the_network_says_so(settings, tmp_path):
    job = write_job(tmp_path, "openvino: none\nnetwork: true", "pass")
    assert "it can reach all that this machine can" in farm("submit", job, "--dry-run").stderr


def test_a_nightly_job_that_replaces_its_earlier_revision_says_so(settings, tmp_path):
    scripts = ("print(1)", "print(1)", "print(2)")
    said = [farm("nightly", "add", write_job(tmp_path, "name: a", script)).stderr for script in scripts]
    assert ["replaces an earlier revision of a" in text for text in said] == [False, False, True]
