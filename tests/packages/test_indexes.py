import pytest

from farm.packages.indexes import Location, read_files
from farm.packages.sources import Sources
from tests.support.indexes import make_wheel


@pytest.mark.parametrize("flat", [False, True])
def test_a_server_cannot_offer_files_on_the_workers_disk(index, tmp_path, monkeypatch, flat):
    served = make_wheel(index.folder, "probe", "1.0").name
    name = "probe-2.0.tar.gz"
    links = [f"file://{tmp_path}/{name}", f"FILE:{tmp_path}/{name}", f"other:{name}", f"../{served}"]
    page = "".join(f'<a href="{link}">{link.rpartition("/")[2]}</a>' for link in links)
    monkeypatch.setattr("tests.support.indexes._Handler._link", lambda *_: page)
    location = Location(url=index.url + "probe/" * flat, flat=flat)
    assert [file.url for file, _ in read_files(location, "probe", Sources())] == [index.url + served]


def test_a_page_on_disk_may_offer_the_files_beside_it(tmp_path):
    path = make_wheel(tmp_path, "probe", "1.0")
    (tmp_path / "links.html").write_text(f'<a href="{path.name}">{path.name}</a>')
    location = Location(url=str(tmp_path / "links.html"), flat=True)
    assert [file.url for file, _ in read_files(location, "probe", Sources())] == [path.as_uri()]
