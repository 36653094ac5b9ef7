import contextlib
import http.client
import json

import pytest

from skimfold.meter.web import MeterServer


@pytest.fixture
def ask(meter):
    def ask(path, method="GET", token=meter.token, **headers):
        with contextlib.closing(http.client.HTTPConnection(*meter.server_address, timeout=30)) as connection:
            connection.request(method, f"/{token}{path}" if token else path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    return ask


def test_it_listens_on_loopback_with_a_strict_policy(meter, ask):
    status, _, headers = ask("/")
    assert (meter.server_address[0], status) == ("127.0.0.1", 200)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]


@pytest.mark.parametrize("host", ["example.com", "127.0.0.1.example.com", "localhost:1@example.com", ""])
def test_a_foreign_host_is_refused(ask, record, figures, host):
    record(origin="private.py")
    answers = [ask("/", Host=host), ask("/figures.json", Host=host)]
    answers.append(ask("/clear", "POST", Host=host, Origin=f"http://{host}"))
    assert [status for status, *_ in answers] == [403] * 3
    assert not any("private.py" in body for _, body, _ in answers)
    assert figures()["calls"] == 1


@pytest.mark.parametrize("token", ["", "wrong", "%C3%A9"])
def test_the_port_alone_gives_nothing_away(meter, ask, record, figures, token):
    record(origin="private.py")
    origin = meter.url.partition(f"/{meter.token}")[0]
    answers = [ask(path, token=token) for path in ("/", "/figures.json", "/missing")]
    answers += [ask("/clear", "POST", token, Origin=origin), ask("/", token=token, Host="example.com")]
    assert [status for status, *_ in answers] == [403] * 5
    assert not any("private.py" in body or meter.token in body for _, body, _ in answers)
    assert figures()["calls"] == 1


def test_localhost_through_a_tunnel_is_answered(ask):
    assert json.loads(ask("/figures.json", Host="localhost:8000")[1])["calls"] == 0


@pytest.mark.parametrize("origin", [None, "null", "https://example.com", "http://127.0.0.1:1"])
def test_a_cross_site_clear_is_refused(ask, record, figures, origin):
    record()
    assert ask("/clear", "POST", **({"Origin": origin} if origin else {}))[0] == 403
    assert figures()["calls"] == 1


def test_only_a_post_from_the_page_clears(meter, ask, record, figures):
    record()
    origin = meter.url.partition(f"/{meter.token}")[0]
    assert (ask("/clear", Origin=origin)[0], figures()["calls"]) == (404, 1)
    assert (ask("/clear", "POST", Origin=origin)[0], figures()["calls"]) == (200, 0)


def test_bad_requests_are_explained(ask):
    assert ask("/../web.py")[0] == 404
    assert ask("/figures.json?window=year")[:2] == (400, "window must be one of: hour, day, month, all.")
    assert json.loads(ask("/figures.json?session=%27%20OR%201--%ff")[1])["session"] is None


def test_an_unusable_ledger_is_reported(ask, state):
    (state / "ledger.db").mkdir(parents=True)
    status, body, _ = ask("/figures.json")
    assert status == 503
    assert "Cannot use" in body


def test_a_clear_that_the_page_gave_up_on_is_not_done_when_the_meter_resumes(database, record, figures):
    record()
    with MeterServer(database, 0) as suspended:
        suspended.daemon_threads = False  # closing it then waits for the request
        origin = suspended.url.partition(f"/{suspended.token}")[0]
        with contextlib.closing(http.client.HTTPConnection(*suspended.server_address)) as page:
            page.request("POST", f"/{suspended.token}/clear", headers={"Origin": origin})
        suspended.handle_request()
    assert figures()["calls"] == 1
