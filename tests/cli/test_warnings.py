"""What farm does as it was told, but not in silence."""

from tests.support.command import farm, write_job


def test_the_files_that_a_job_takes_from_outside_its_folder_are_named(settings, tmp_path):
    (folder := tmp_path / "job").mkdir()
    for path in (tmp_path / "notes.txt", folder / "own.txt"):
        path.write_text("text")
    job = write_job(folder, "openvino: none\nfiles: [own.txt, ../notes.txt]", "pass")
    said = farm("submit", job, "--dry-run").stderr
    assert f"from outside its folder: {tmp_path / 'notes.txt'}." in said


def test_a_nightly_job_that_replaces_another_of_its_name_says_so(settings, tmp_path):
    scripts = ("print(1)", "print(1)", "print(2)")
    said = [farm("nightly", "add", write_job(tmp_path, "", script)).stderr for script in scripts]
    assert ["replaces another job named job" in text for text in said] == [False, False, True]
