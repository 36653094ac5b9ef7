"""`skimfold tools` and `skimfold config`."""

import json

import pytest
from support.gateway_rig import configure, directory, hits, scripted

from skimfold.core.errors import SettingsError, UsageError
from skimfold.core.wording import unreported
from skimfold.gateway.indexing import index_directory
from skimfold.store.home import Home


def index_all():
    with directory() as known:
        return index_directory(known, [], unreported)


def test_index_list_search_stats_and_call_agree(command):
    configure({"demo": scripted(), "broken": scripted(MANNER="broken")})
    assert "not indexed yet" in command("tools", "list")[1]
    code, output = command("tools", "index")
    assert code == 1 and "demo: 7 tools" in output and "left-pad" in output
    assert command("tools", "index", "demo")[0] == 0
    listed = command("tools", "list")[1]
    assert "demo__hello  Salute a person" in listed and "left-pad" in listed
    assert len(json.loads(command("tools", "list", "demo", "--json")[1])) == 7
    assert hits(command("tools", "search", "salute", "someone")[1]) == ["demo__hello"]
    stats = json.loads(command("tools", "stats", "--json")[1])
    assert stats["tools"] == 7 and list(stats["errors"]) == ["broken"]
    assert str(stats["schema_tokens"]) in command("tools", "stats")[1]
    assert command("tools", "call", "demo__hello", '{"who": "you"}') == (0, "hello you\n")
    assert command("tools", "call", "demo__hello")[0] == 1
    with pytest.raises(UsageError, match="demo, broken"):
        command("tools", "index", "dmeo")


def test_a_failed_index_keeps_the_tools_of_the_last_good_one(write):
    configure({"demo": scripted(TOOLS=(path := write("tools.json", '[{"name": "extra"}]')))})
    good = index_all()
    path.unlink()
    bad = index_all()
    assert good.servers[0].tools == 8 and good.gateway_tokens > 0
    assert "FileNotFoundError" in bad.servers[0].error and bad.schema_tokens == good.schema_tokens > 0


def test_benchmark_scores_the_user_s_own_queries(command, write):
    configure({"demo": scripted()})
    command("tools", "index")
    rows = [{"query": "salute", "gold": ["demo__hello"]}, {"query": "salute", "gold": ["demo__die"]}]
    queries = write("queries.jsonl", "\r\n".join(map(json.dumps, rows)).encode("utf-16"))
    assert json.loads(command("tools", "benchmark", "--queries", queries, "--json")[1])["first_percent"] == 50
    assert "7 queries" in command("tools", "benchmark")[1]
    with pytest.raises(UsageError, match="line 2"):
        command("tools", "benchmark", "--queries", write("bad.jsonl", "\n[]"))


def test_with_no_server_the_commands_point_to_the_profiles(command, state):
    (state / "profiles").mkdir(parents=True)
    Home.find().profile("zed").write_text("{}", "utf-8")
    with pytest.raises(SettingsError, match="--profile: zed"):
        command("tools", "list")


def test_init_writes_a_valid_file_and_never_overwrites(command):
    command("config", "init")
    assert command("config", "validate")[1].startswith("Valid")
    Home.find().config.write_text("// mine", "utf-8")
    command("config", "init")
    assert Home.find().config.read_text("utf-8") == "// mine"


def test_show_masks_secrets_wherever_they_stand(command):
    arguments = ["--api-key", "hunter1", "--token=hunter2", "postgres://me:hunter3@db/app", "-e", "DB_PASSWORD=hunter4"]
    arguments += ["--header", "Authorization: Bearer hunter5", "ghp_hunter6aaaaaaaaaaaaaaaaaaaa", "@scope/server@1.2"]
    local = {"command": "npx", "args": arguments, "env": {"ANYTHING": "hunter7", "LENT": "${TOKEN}"}}
    remote = {
        "url": "https://x.test/mcp?k=hunter8",
        "headers": {"X-A": "hunter9"},
        "oauth": {"clientSecret": "hunter0"},
    }
    configure({"local": local, "remote": remote}, mode="ask")
    output = command("config", "show")[1]
    assert "hunter" not in output and json.loads(output)["tools"]["mode"] == "ask"
    assert all(kept in output for kept in ("@scope/server@1.2", "${TOKEN}", "https://x.test/mcp", "ANYTHING"))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('"a.b": {"command": "x"}', "line 4: mcpServers.a.b is not a server id"),
        ('"two": {"command": "x",\r\n"args": "y"}', "line 5: mcpServers.two.args must be a list"),
        ('"two": {"type": "ws", "url": "ws://x"}', "line 4: mcpServers.two.type must be"),
        ('"two": {"url": "x.test"}', "mcpServers.two.url must start with http"),
        ('"two": {"command": "x", "callTimeout": "5"}', "mcpServers.two.callTimeout must be a number"),
        ('"two": {}', "mcpServers.two needs a command or a url"),
    ],
)
def test_errors_name_the_key_and_the_line(entry, message, command, write):
    source = f'\ufeff{{ // "two": "args":\r\n"mcpServers": {{\r\n"one": {{"command": "x", "args": []}},\r\n{entry},}}}}'
    code, output = command("config", "validate", "--config", write("client.json", source))
    assert code == 1 and message in output


def test_a_client_s_own_file_works_but_a_misspelt_rule_does_not_pass(command, write):
    foreign = {"theme": "dark", "tools": {"sandbox": True}, "mcpServers": {"a": {"command": "x", "trust": True}}}
    assert "(1 server)" in command("config", "validate", "--config", write("a.json", json.dumps(foreign)))[1]
    with pytest.raises(SettingsError, match=r"tools\.denny is not a setting"):
        command("config", "validate", "--config", write("b.json", '{"tools": {"denny": ["*"]}}'))
