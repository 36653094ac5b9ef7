"""Config files as people really save them are edited in place, and come back byte for byte."""

import functools
import json
import shutil

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from support.client_files import NOTES, behind_gateway, cli, configure, do, parsed, place, servers_in, user_file
from support.programs import posix_only

from skimfold.install import editing, json_text, toml_text
from skimfold.install.editing import merge
from skimfold.permissions.config import parse

ENTRY = json.dumps(NOTES)
PLAIN = json.dumps({"theme": "dark", "mcpServers": {"notes": NOTES}}, indent=4)
JSON_FILES = {
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "utf-16": PLAIN.encode("utf-16"),
    "windows-1252": PLAIN.replace("dark", "café").encode("cp1252"),
    "one line": json.dumps({"mcpServers": {"notes": NOTES}}, separators=(",", ":")),
    "tabs and trailing commas": f'{{\n\t"mcpServers": {{\n\t\t"notes": {ENTRY},\n\t}},\n}}',
    "comments": f'// NB\n{{ /* NB */\n "mcpServers": {{ // NB\n  // NB\n  "notes": {ENTRY} // NB\n }}\n}}// NB',
    "commas first": f'{{ "a": 1\n, "mcpServers":\n  {{ "notes": {ENTRY}\n  }}\n}}\n',
    "a name twice": f'{{"mcpServers": {{"notes": {{"command": "old"}}, "notes": {ENTRY}}}}}',
    "the section twice": f'{{"mcpServers": {{"x": {{"command": "x"}}}}, "mcpServers": {{"notes": {ENTRY}}}}}',
    "escapes": f'{{"é😀": "\\ud800 // \\" }}", "mcp\\u0053ervers": {{"n\\u006ftes": {ENTRY}}}}}',
    "cr alone": f'{{\r  // NB\r  "mcpServers": {{\r    "notes": {ENTRY} // NB\r  }}\r}}\r',
}
TABLE = 'command = "notes-server"\nargs = [\n  "--stdio", # ]\n]\n'
INLINE = '{ command = "notes-server", args = ["--stdio"] }'
TOML_FILES = {
    "sections": f'# NB\nmodel = "m"\n\n[mcp_servers.notes] # why\n{TABLE}\n# NB\n[other]\nx = 1\n',
    "crlf and bom": f"\ufeff# NB\n[mcp_servers.notes]\n{TABLE}".replace("\n", "\r\n"),
    "no last newline": f"[mcp_servers.notes]\n{TABLE}".rstrip(),
    "split sections": f'[mcp_servers.notes]\n{TABLE}[other]\n# NB\n[mcp_servers.notes.env]\nA = "1"\n',
    "inline entry": f"[mcp_servers] # NB\nnotes = {INLINE}\n",
    "inline section": f"mcp_servers = {{ notes = {INLINE} }} # NB\n[other]\n",
    "inline over lines": f"mcp_servers = {{\n  notes = {INLINE},\n}} # NB\n",
    "dotted": 'mcp_servers.notes.command = "notes-server"\nmodel = "m" # NB\nmcp_servers.notes.args = ["--stdio"]\n',
    "dotted in a section": '[mcp_servers]\nnotes.command = "notes-server"\nnotes.args = ["--stdio"]\n',
    "quoted and indented": f"  [ \"mcp_servers\" . 'notes' ]\n{TABLE}",
    "a header in a string": f"text = '''\n[mcp_servers.notes] # NB\n'''\n[mcp_servers.notes]\n{TABLE}",
    "dates and arrays of tables": f"day = 2026-01-01\n[[x]]\nn = nan\n[mcp_servers.notes]\n{TABLE}[[x]]\n",
}
FILES = [("cursor", *each) for each in JSON_FILES.items()] + [("codex", *each) for each in TOML_FILES.items()]


@pytest.mark.parametrize(("client", "content"), [pytest.param(client, text, id=name) for client, name, text in FILES])
def test_a_file_keeps_its_habits_and_comes_back_byte_for_byte(client, content):
    path = configure(client, content)
    original = path.read_bytes()
    do("wrap")
    wrapped = path.read_bytes()
    assert list(servers_in(client)) == ["skimfold"]
    assert behind_gateway(client)["notes"].args == ("--stdio",)
    assert wrapped.count(b"NB") == original.count(b"NB")
    assert wrapped[:3] == original[:3] or original[:1] not in b"\xef\xff"
    assert b"\r\n" not in original or wrapped.count(b"\r\n") == wrapped.count(b"\n")
    do("unwrap")
    assert path.read_bytes() == original


@pytest.mark.parametrize("content", ["", "\n", "\ufeff", "{}", "{ }\r\n", "// nothing yet", '{"mcpServers": {}}'])
def test_an_empty_file_is_filled_and_emptied_again(content):
    path = configure("cursor", content)
    do("install")
    assert list(servers_in("cursor")) == ["skimfold"]
    do("uninstall")
    assert path.read_bytes() == content.encode()


def test_new_text_follows_the_indentation_and_commas_around_it():
    text = '{\n\t"a": {\n\t\t"x": 1, // note\n\t},\n}'
    assert (
        json_text.put(text, ["a", "y"], [2]) == '{\n\t"a": {\n\t\t"x": 1, // note\n\t\t"y": [\n\t\t\t2\n\t\t],\n\t},\n}'
    )


@pytest.mark.parametrize(
    ("client", "content", "line"),
    [
        ("cursor", '{\n"mcpServers": {\n"notes": {"command" "x"}}}', 3),
        ("cursor", '{\n"mcpServers": []}', 2),
        ("cursor", "\n[]", 2),
        ("cursor", "{} // one\n{}", 2),
        ("cursor", "{}\n/* open", 2),
        ("cursor", "[" * 200_000, 1),
        ("cursor", bytes(range(32)) * 9, 1),
        ("codex", 'model = "m"\n[mcp_servers.notes\n', 2),
        ("codex", "[a]\n[b]\n[a]\n", 3),
        ("codex", 'model = "m"\nmcp_servers = 3\n', 2),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.parametrize("command", ["wrap", "install"])
def test_a_broken_file_is_refused_with_its_line(command, client, content, line, state):
    path = configure(client, content)
    before = path.read_bytes()
    done = cli(command, "--yes")
    assert done.code == 1 and f"{path}, line {line}:" in done.err
    assert path.read_bytes() == before and not (state / "profiles").exists()


@posix_only
def test_a_symlinked_dotfile_stays_a_link_and_keeps_its_mode(home):
    real = place(home / "dotfiles" / "cursor.json", PLAIN)
    real.chmod(0o640)
    link = user_file("cursor")
    link.parent.mkdir()
    link.symlink_to(real)
    do("wrap")
    assert link.is_symlink() and "skimfold" in parsed(real)["mcpServers"] and real.stat().st_mode & 0o777 == 0o640
    do("unwrap", "--path", real)
    assert link.is_symlink() and real.read_text(encoding="utf-8") == PLAIN


@posix_only
def test_a_file_that_is_moved_behind_a_symlink_after_wrap_still_unwraps(home):
    path = configure("cursor", PLAIN)
    do("wrap")
    path.symlink_to(path.rename(home / "moved.json"))
    do("unwrap")
    assert path.is_symlink() and path.read_text(encoding="utf-8") == PLAIN


names = st.text("ab.é \"\\#]/😀'", min_size=1, max_size=4)
entries = st.fixed_dictionaries(
    {"command": names}, optional={"args": st.lists(names, max_size=2), "disabled": st.just(True)}
)
gaps = st.lists(st.sampled_from([" ", "\t", "\n", "\r\n", "\n  ", "/* },\n*/", '// "x",\n']), max_size=2).map("".join)


@st.composite
def json_texts(draw, value):
    """A value with any gaps, comments and trailing commas."""
    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=draw(st.booleans()))
    if isinstance(value, list):
        parts = [draw(json_texts(item)) for item in value]
    else:
        parts = [f"{json.dumps(key)}{draw(gaps)}:{draw(gaps)}{draw(json_texts(item))}" for key, item in value.items()]
    inside = ",".join(draw(gaps) + part + draw(gaps) for part in parts) + "," * (bool(parts) and draw(st.booleans()))
    opening, closing = "[]" if isinstance(value, list) else "{}"
    return opening + inside + draw(gaps) + closing


@st.composite
def toml_texts(draw, servers):
    """Each server in one of TOML's ways to write a table, between other statements."""
    top, sections = ['model = "m"'], ["[other]\ntext = '''\n[x]'''"]
    for name, entry in servers.items():
        key = f"mcp_servers.{tomlkit.key(name).as_string()}"
        pairs = [f"{field} = {json.dumps(value, ensure_ascii=False)}" for field, value in entry.items()]
        match draw(st.integers(0, 2)):
            case 0:
                sections.append("\n".join([f"[{key}]", *pairs]))
            case 1:
                top.append(f"{key} = {{ {', '.join(pairs)} }}")
            case 2:
                top += [f"{key}.{pair}" for pair in pairs]
    endings = st.sampled_from(["\n", "\n\n", " # note\n", "\n# [note]\n"])
    text = "".join(part + draw(endings) for part in top + draw(st.permutations(sections)))
    return draw(st.sampled_from([text, text.rstrip(), text.replace("\n", "\r\n")]))


@given(st.data(), st.dictionaries(names, entries, max_size=3), names)
def test_any_splice_changes_one_value_alone(data, servers, name):
    for syntax, key, text in [
        (json_text, "s", data.draw(json_texts({"a": [1], "s": servers}))),
        (toml_text, "mcp_servers", data.draw(toml_texts(servers))),
    ]:
        meaning = functools.partial(parse, format="toml" if syntax is toml_text else "json")
        before = meaning(text)
        after = data.draw(st.sampled_from([None, "", *servers]))
        assert meaning(syntax.put(text, [key, name], NOTES, after=after)) == before | {key: servers | {name: NOTES}}
        for gone in servers:
            cut = syntax.remove(text, [key, gone])
            assert {key: {}} | meaning(cut) == before | {key: {k: v for k, v in servers.items() if k != gone}}
            assert meaning(syntax.put(cut, [key, gone], servers[gone], syntax.source_of(text, [key, gone]))) == before


@given(st.data(), st.dictionaries(names, entries, max_size=3), st.sampled_from(["cursor", "codex"]))
def test_any_file_survives_any_order_of_doing_and_undoing(home, state, data, servers, client):
    for folder in (home, state):
        shutil.rmtree(folder, ignore_errors=True)
    texts = toml_texts(servers) if client == "codex" else json_texts({"mcpServers": servers, "z": 1})
    path = configure(client, original := data.draw(texts))
    steps = data.draw(st.lists(st.sampled_from(["wrap", "install", "unwrap", "uninstall"]), max_size=3))
    for command in ["wrap", *steps, *data.draw(st.permutations(["unwrap", "uninstall"]))]:
        do(command)
    assert path.read_bytes() == original.encode()
    assert not list(state.glob("journals/*")) and not list(state.glob("profiles/*"))


def test_a_rule_whose_end_marker_was_deleted_does_not_swallow_the_text_after_it():
    damaged = editing.put_marked("", "rule").replace("<!-- skimfold:end -->", "mine")
    assert editing.remove_marked(editing.put_marked(damaged, "rule")) == damaged


def test_edits_to_the_same_line_do_not_merge():
    assert merge("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n") == "A\nb\nC\n"
    assert merge("a\nb\n", "A\nb\n", "x\nb\n") is None
