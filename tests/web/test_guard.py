"""Who is let in, and to what."""

import hashlib
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.routes import PATH_PARAMETER, all_operations
from farm.records.access import TokenRole
from farm.records.errors import LabError
from farm.store import tokens
from farm_web import auth, guard
from farm_web.app import create_app
from tests.support.services import wait_until

CANCEL = "/api/v1/runs/1/cancel"
LET_IN = 404
"""There is no run 1."""
BROWSER = {"Accept": "text/html"}


@pytest.fixture
def serve(settings):
    with ExitStack() as stack:

        def open_client(loopback=True, **changes):
            coordinator = stack.enter_context(Coordinator(settings.model_copy(update=changes), serving=True))
            app = create_app(coordinator, loopback=loopback)
            return stack.enter_context(TestClient(app, "http://127.0.0.1:8000", follow_redirects=False))

        yield open_client


def make_token(client, name="ana", role=TokenRole.USER):
    with client.app.state.coordinator.store.write() as connection:
        return tokens.add_token(connection, name, role)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_on_loopback_making_a_token_for_another_user_does_not_lock_the_owner_out(serve):
    client = serve()
    token = make_token(client)
    assert client.get("/api/v1/runs").json() == {"runs": []}
    assert client.post(CANCEL).status_code == LET_IN
    assert client.post(CANCEL, headers=bearer(token)).status_code == LET_IN


@pytest.mark.parametrize(
    ("how", "headers"),
    [
        ({"loopback": False}, {}),
        ({"public_url": "https://farm.example.org"}, {}),
        ({}, {"X-Forwarded-For": "127.0.0.1"}),
    ],
)
def test_beyond_loopback_or_behind_a_proxy_every_route_needs_a_token(serve, how, headers):
    client = serve(**how)
    routes = [(one.verb, "/api/v1" + PATH_PARAMETER.sub("1", one.path)) for one in all_operations()]
    routes += [("GET", path) for path in ("/", "/runs/1", "/api/v1/openapi.json", "/nowhere")]
    routes += [(verb, f"/api/v1/files/{'0' * 64}") for verb in ("GET", "PUT")]
    assert {client.request(*route, headers=headers).status_code for route in routes} == {401}
    assert client.get("/healthz", headers=headers).status_code == 200
    assert client.get("/api/v1/runs", headers=headers | bearer(make_token(client))).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:8000", "[::1]:9", "127.0.0.1")),
        *((host, 403) for host in ("other.example", "localhost.other.example", "a@localhost", "[", "")),
    ],
)
def test_on_loopback_a_foreign_host_name_is_refused(serve, host, status):
    assert serve().get("/api/v1/runs", headers={"Host": host}).status_code == status


def test_behind_a_proxy_only_the_public_name_is_answered_to(serve):
    client = serve(public_url="https://Farm.example.org/")
    assert client.get("/healthz", headers={"Host": "farm.example.org"}).status_code == 200
    assert client.get("/healthz", headers={"Host": "other.example"}).status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:8000"}, LET_IN),
        ({"Sec-Fetch-Site": "same-origin"}, LET_IN),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_the_farms_own_pages_can_write(serve, headers, status):
    assert serve().post(CANCEL, headers=headers).status_code == status


def test_a_token_reaches_only_the_routes_of_its_role(serve):
    client = serve()
    worker, user = make_token(client, "nuc", TokenRole.WORKER), make_token(client)
    assert client.get("/api/v1/runs", headers=bearer(worker)).status_code == 403
    assert client.post("/api/worker/hello", headers=bearer(user)).status_code == 403
    assert client.post("/api/worker/hello").status_code == 401
    assert client.post("/login", data={"token": worker}).status_code == 403


def test_a_login_leads_back_to_the_page_and_ends_for_good_at_logout(serve):
    client = serve(loopback=False)
    assert client.get("/runs/7?a=b", headers=BROWSER).headers["Location"] == "/login?next=%2Fruns%2F7%3Fa%3Db"
    token = make_token(client)
    answer = client.post("/login", data={"token": f" {token}\n", "next": "/runs/7?a=b"})
    assert answer.headers["Location"] == "/runs/7?a=b"
    assert "HttpOnly" in answer.headers["Set-Cookie"] and token not in answer.headers["Set-Cookie"]
    assert client.get("/api/v1/runs").status_code == 200
    copied = {"Cookie": f"{auth.LOGIN_COOKIE}={client.cookies[auth.LOGIN_COOKIE]}"}
    client.post("/logout")
    assert client.get("/api/v1/runs", headers=copied).status_code == 401


def test_a_login_never_leads_to_another_site(serve):
    client = serve()
    token = make_token(client)
    for away in ("https://other.example", "//other.example", "/\\other.example", "/\t/other.example"):
        assert client.post("/login", data={"token": token, "next": away}).headers["Location"] == "/"


def test_revoking_a_token_ends_it_and_its_logins_and_opens_nothing(serve):
    client = serve(loopback=False)
    token = make_token(client)
    client.post("/login", data={"token": token})
    assert client.post(CANCEL).status_code == LET_IN
    with client.app.state.coordinator.store.write() as connection:
        tokens.revoke_token(connection, "ana")
    assert client.post(CANCEL).status_code == 401
    wait_until(
        lambda: client.get("/api/v1/runs", headers=bearer(token)).status_code == 401, "the refusal", 10
    )


def test_a_stranger_is_not_told_where_the_database_is(serve, monkeypatch):
    def read():
        raise LabError("the database at db.internal is down")

    client = serve(loopback=False)
    monkeypatch.setattr(client.app.state.coordinator.store.database, "read", read)
    for answer in (client.get("/healthz"), client.get("/api/v1/runs", headers=bearer("any"))):
        assert (answer.status_code, "db.internal" in answer.text) == (503, False)


def test_failed_logins_are_limited(serve):
    client = serve()
    tries = [client.post("/login", data={"token": "wrong"}) for _ in range(auth.MOST_FAILED_LOGINS + 1)]
    assert [one.status_code for one in tries] == [401] * auth.MOST_FAILED_LOGINS + [429]


def test_a_body_over_the_limit_is_refused_whether_or_not_it_says_its_size(serve, monkeypatch):
    monkeypatch.setattr(guard, "LARGEST_BODY", 100)
    monkeypatch.setattr(guard, "LARGEST_FILE", 200)
    client = serve()
    for verb, path, size in (("POST", "/api/v1/runs", 101), ("PUT", f"/api/v1/files/{'0' * 64}", 201)):
        for content in (b" " * size, iter([b" " * size])):
            answer = client.request(verb, path, content=content)
            assert (answer.status_code, f"limit of {size - 1} bytes" in answer.json()["error"]) == (413, True)


def test_a_file_is_kept_only_under_its_own_hash_and_is_never_served_as_a_page(serve):
    client, content = serve(), b"<script>1</script>" * 200_000
    url = f"/api/v1/files/{hashlib.sha256(content).hexdigest()}"
    assert client.put(url, content=content[1:]).status_code == 422
    assert client.get(url).status_code == 404
    assert client.put(url, content=content).json()["size"] == len(content)
    answer = client.get(url)
    assert (answer.content, answer.headers["Content-Type"]) == (content, "application/octet-stream")


def test_refusals_carry_the_security_headers_too(serve):
    client = serve()
    for answer in (client.get("/login"), client.get("/", headers={"Host": "other.example"})):
        assert "default-src 'self'" in answer.headers["Content-Security-Policy"]
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
