"""Remote servers of the newer era, headers, and OAuth."""

import contextlib
import stat
import sys
import urllib.request
import webbrowser

import anyio
import pytest
from mcp import types
from starlette.responses import JSONResponse
from support.gateway_rig import ERAS, configure, eventually, gateway, hits, text
from support.upstream_web import AUDIO, Authority, behind, only_the_newer_era, sdk_app, serving

from skimfold.core.errors import SkimError


@pytest.fixture
def newer():
    with serving(behind(only_the_newer_era, sdk_app())) as url:
        configure({"web": {"url": url}})
        yield


@pytest.fixture
def browser(monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: urllib.request.urlopen(url).close())


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_a_newer_server_asks_either_kind_of_client(era, newer):
    async def elicit(context, params):
        assert params.message == "Which colour?"
        return types.ElicitResult(action="accept", content={"colour": "teal"})

    async with gateway(era, elicitation_callback=elicit) as client:
        assert text(await client.call("web__survey")) == "teal 7"
        assert (await client.call("web__hum")).content == [AUDIO]


@pytest.mark.anyio
async def test_a_question_that_the_client_cannot_answer_fails_the_call(newer):
    async with gateway() as client:
        result = await client.call("web__survey")
    assert result.is_error and "Elicitation not supported" in text(result)


@pytest.mark.anyio
async def test_a_newer_server_s_changes_reach_a_newer_client(newer):
    async def has_sprouted():
        await client.call("web__grow")
        return "web__sprout" in hits(await client.search("sprout"))

    async with gateway("auto") as client:
        await eventually(has_sprouted)
        async with client.listen(resource_subscriptions=["memo://1"]) as updates, anyio.create_task_group() as group:

            async def keep_touching():
                while not (await client.call("web__touch")).is_error:
                    await anyio.sleep(0.1)

            group.start_soon(keep_touching)
            with anyio.fail_after(30):
                assert (await anext(updates)).uri == "memo://1"
            group.cancel_scope.cancel()


@pytest.mark.anyio
@pytest.mark.parametrize(("era", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_a_server_of_both_eras_is_spoken_to_in_the_client_s(era, version):
    with serving(sdk_app()) as url:
        configure({"web": {"url": url}})
        async with gateway(era) as client:
            assert text(await client.call("web__era")) == version


@pytest.mark.anyio
async def test_a_forgotten_session_is_renewed_unseen_but_a_failed_request_is_not_repeated():
    refusals = []

    async def gate(request):
        return JSONResponse({}, refusals.pop()) if refusals and request.method == "POST" else None

    with serving(behind(gate, sdk_app())) as url:
        configure({"web": {"url": url}})
        async with gateway() as client:
            await client.call("web__era")
            await eventually(lambda: has_resources(client))
            refusals.append(404)
            assert not (await client.call("web__era")).is_error
            await anyio.sleep(0.5)
            refusals.append(502)
            assert "HTTP 502" in text(await client.call("web__era"))
            assert not (await client.call("web__era")).is_error


async def has_resources(client):
    return (await client.list_resources()).resources


@pytest.mark.anyio
async def test_a_server_that_goes_away_is_reported():
    with contextlib.ExitStack() as stack:
        configure({"web": {"url": stack.enter_context(serving(sdk_app()))}})
        async with gateway() as client:
            await client.call("web__era")
            await anyio.to_thread.run_sync(stack.close)
            assert (await client.call("web__era")).is_error
            assert "cannot be reached" in text(await client.call("web__era"))


def test_headers_are_sent_with_their_variables_expanded(command, monkeypatch):
    authority = Authority()
    authority.access_tokens.add("open-sesame")
    with serving(behind(authority, sdk_app())) as url:
        configure({"web": {"url": url, "headers": {"Authorization": "Bearer ${PASS}"}}})
        assert "refused the entry's Authorization header" in command("tools", "index")[1]
        monkeypatch.setenv("PASS", "open-sesame")
        assert command("tools", "call", "web__era")[0] == 0


def test_a_login_is_kept_privately_refreshed_and_forgotten(command, browser, state):
    authority = Authority()
    with serving(behind(authority, sdk_app())) as url:
        configure({"web": {"url": url}})
        assert "skimfold tools login web" in command("tools", "index")[1]
        code, output = command("tools", "login", "web")
        assert code == 0 and "web: 5 tools" in output
        files = [path for path in (state / "gateway" / "logins").rglob("*") if path.is_file()]
        assert files and (sys.platform == "win32" or {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600})

        command("store", "purge")
        authority.access_tokens.clear()
        assert command("tools", "call", "web__era")[0] == 0
        assert authority.clients == ["registered"]

        authority.access_tokens.clear()
        authority.refresh_tokens.clear()
        with pytest.raises(SkimError, match="skimfold tools login web"):
            command("tools", "call", "web__era")
        assert command("tools", "login", "web")[0] == 0
        command("tools", "login", "web", "--forget")
        assert "needs a login" in command("tools", "index")[1]


def test_a_client_that_is_registered_already_can_log_in(command, browser):
    authority = Authority()
    with serving(behind(authority, sdk_app())) as url:
        configure({"web": {"url": url, "oauth": {"clientId": "ours", "issuer": url.removesuffix("/mcp")}}})
        code, output = command("tools", "login", "web")
    assert (code, authority.clients) == (0, ["ours"]), output
