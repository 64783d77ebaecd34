"""`farm clean --older-than`, through FARM_URL."""

from tests.support.command import farm, farm_json, verdicts, write_job
from tests.support.lab import serving


def test_logs_are_pruned_on_the_coordinator_and_verdicts_stay(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_CACHE", str(tmp_path / "cache"))
    with serving(tmp_path / "coordinator") as server:
        monkeypatch.setenv("FARM_URL", server.url)
        report = farm_json("submit", write_job(tmp_path, "openvino: none\ncommand: echo hello"))
        assert farm_json("clean", "--older-than", 1)["pruned"] == 0
        assert "Pruned 1 stored file." in farm("clean", "--older-than", 0).stdout
        assert "has been pruned" in farm("log", 1, report["rows"][0]["cells"][0]["id"]).stderr
        assert verdicts(farm_json("report", 1)) == [["pass"]]
