"""A job's own index is a stranger's server. It must not reach the worker's disk."""

import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from farm.records.builds import Build, Channel, Environment
from farm.records.errors import FarmError, LabError
from farm_worker.environments import Unavailable
from tests.support.environments import built, output_of
from tests.support.indexes import _Handler, listed, make_wheel, serve_index


@contextmanager
def serve(pages):
    """Answers each path with its text, or with a redirect to the URL in its tuple."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path)
            self.send_response(404 if page is None else 302 if isinstance(page, tuple) else 200)
            self.send_header(
                *("Location", *page) if isinstance(page, tuple) else ("Content-Type", "text/html")
            )
            self.end_headers()
            self.wfile.write(page.encode() if isinstance(page, str) else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def private(tmp_path):
    """A wheel on the worker's disk. Whoever reads it goes on to ask for the package `telltale`."""
    return make_wheel(tmp_path / "disk", "private", "1.0", requires=["telltale"])


def link(wheel, url=None):
    return f'<a href="{url or wheel.as_uri()}">{wheel.name}</a>'


WAYS = {
    "link": lambda wheel: {"/private/": link(wheel)},
    "capitals": lambda wheel: {"/private/": link(wheel, f" FILE://{wheel}")},
    "base": lambda wheel: {"/private/": f'<base href="{wheel.parent.as_uri()}/">{link(wheel, wheel.name)}'},
    "page redirect": lambda wheel: {"/private/": (wheel.with_name("index.html").as_uri(),)},
    "file redirect": lambda wheel: {
        "/private/": link(wheel, f"/{wheel.name}"),
        f"/{wheel.name}": (wheel.as_uri(),),
    },
}


@pytest.mark.parametrize("way", WAYS)
def test_a_jobs_index_cannot_have_a_wheel_read_from_the_workers_disk(environments, index, private, way):
    make_wheel(index.folder, "telltale", "1.0")
    private.with_name("index.html").write_text(link(private))
    with serve(WAYS[way](private)) as url, pytest.raises(FarmError):
        built(environments, Environment(packages={"private": ""}, indexes=(url,)))
    assert not [path for path in index.requests if "telltale" in path]


@pytest.mark.parametrize("source", ["index", "folder", "openvino"])
def test_a_jobs_wheel_cannot_depend_on_one_on_the_workers_disk(
    environments, index, private, tmp_path, source
):
    make_wheel(index.folder, "telltale", "1.0")
    with serve_index(tmp_path / "own") as own:
        name = "openvino" if source == "openvino" else "bait"
        wheel = listed(make_wheel(own.folder, name, "2026.1", requires=[f"private @ {private.as_uri()}"]))
        environment = {
            "index": Environment(packages={"bait": ""}, indexes=(own.url,)),
            "folder": Environment(packages={"bait": ""}, indexes=("own",), wheels=(wheel,)),
            "openvino": Environment(openvino=Build(version="2026.1", channel=Channel.WHEEL, wheels=(wheel,))),
        }[source]
        with pytest.raises(Unavailable, match="URL"):
            built(environments, environment)
    assert not [path for path in index.requests if "telltale" in path]


def test_the_users_own_index_may_link_to_the_disk_beside_a_jobs(environments, index, tmp_path, monkeypatch):
    mine = make_wheel(tmp_path / "disk", "mine", "1.0", "print('mine')")
    with serve({"/mine/": link(mine)}) as users, serve_index(tmp_path / "own") as own:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", users)
        make_wheel(own.folder, "theirs", "1.0", requires=["mine"])
        installed = built(environments, Environment(packages={"theirs": ""}, indexes=(own.url,)))
    assert output_of(installed, "import theirs, mine") == "mine"


def test_a_jobs_index_takes_a_login_and_its_wheels_lie_on_disk_once(
    environments, index, tmp_path, monkeypatch
):
    def end_headers(handler):
        handler.send_header("Cache-Control", "max-age=600")  # As real indexes say of their files.
        BaseHTTPRequestHandler.end_headers(handler)

    monkeypatch.setattr(_Handler, "end_headers", end_headers)
    make_wheel(index.folder, "other", "1.0")
    with serve_index(tmp_path / "own") as own:
        own.login, indexes = "user:s3cret", (own.url.replace("://", "://user:s3cret@"),)
        make_wheel(own.folder, "large", "1.0")
        own.yanked.add(make_wheel(own.folder, "large", "2.0").name)
        both = [
            built(environments, Environment(packages=dict.fromkeys(names, ""), indexes=indexes))
            for names in (["large"], ["large", "other"])
        ]
    assert [one.packages["large"] for one in both] == ["1.0", "1.0"]
    assert os.path.samefile(*(output_of(one, "import large; print(large.__file__)") for one in both))
    assert not [p for p in both[0].root.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]


def test_a_jobs_index_that_is_down_is_the_labs_fault(environments, index, tmp_path):
    make_wheel(index.folder, "probe", "1.0")
    with serve_index(tmp_path / "own") as own:
        own.status = 503
        with pytest.raises(LabError, match="503"):
            built(environments, Environment(packages={"probe": ""}, indexes=(own.url,)))
