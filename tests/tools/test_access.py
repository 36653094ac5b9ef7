import json

import pytest
from support.client_files import cli, place
from support.programs import posix_only

from skimfold import Session, SkimError
from skimfold.store.home import Home
from skimfold.store.settings import load_settings


@pytest.fixture
def configure(state):
    def configure(settings):
        state.mkdir(exist_ok=True)
        (state / "config.json").write_text(json.dumps(settings), encoding="utf-8")
        return Session()

    return configure


def test_the_root_confines_paths_and_handles_made_elsewhere(session, write, home, work):
    (outside := home / "private.txt").write_text("private", encoding="utf-8")
    handle, confined = session.open(outside).handle, Session(root=work)
    assert "public" in confined.open(write("public.txt", "public")).text
    for attempt in (
        lambda: confined.open("../home/private.txt"),
        lambda: confined.open("~/missing.txt"),
        lambda: confined.expand(handle, "L1"),
        lambda: confined.search(handle, "p"),
        lambda: confined.patch(handle, "L1", ""),
    ):
        with pytest.raises(SkimError, match="outside the root"):
            attempt()


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        (".env", ".env"),
        (".env", "service/.env"),
        ("*.pem", "keys/host.pem"),
        ("*.{pem,key}", "keys/host.key"),
        ("${workspaceFolder}/a/*.txt", "a/b.txt"),
        ("../home/{a,b}/", "../home/b/c.txt"),
        ("${userHome}/a.txt", "../home/a.txt"),
        ("$HOME/a.txt", "../home/a.txt"),
        ("/a/*.txt", "a/b.txt"),
        ("secrets/", "secrets/deep/a.txt"),
        ("./secrets/**", "secrets/a.txt"),
        ("**/secrets/*", "a/secrets/b.txt"),
        ("~/.ssh/**", "../home/.ssh/id"),
        ("*.pem", "../home/host.pem"),
        ("*.pem", "HOST.PEM"),
        ("{{project}}/keys/", "{{project}}/keys/a.txt"),
    ],
)
def test_a_deny_glob_refuses_its_files_and_no_others(configure, write, glob, path):
    session = configure({"paths": {"deny": [glob]}})
    with pytest.raises(SkimError, match=r"paths\.deny"):
        session.open(write(path, "secret"))
    assert "public" in session.open(write("public.txt", "public")).text


@posix_only
def test_symlinks_get_round_neither_rule(configure, write, work, home):
    (home / "private.txt").write_text("private", encoding="utf-8")
    (work / "out").symlink_to(home)
    (work / "alias.txt").symlink_to(write(".env", "secret"))
    with pytest.raises(SkimError, match="outside the root"):
        Session(root=work).open("out/private.txt")
    with pytest.raises(SkimError, match=r"paths\.deny"):
        configure({"paths.deny": [".env"]}).open("alias.txt")


def test_the_rules_themselves_are_out_of_reach(configure, state):
    with pytest.raises(SkimError, match="state folder"):
        configure({"paths.deny": [".env"]}).open(state / "config.json")


def test_a_confined_session_has_no_shell_unless_the_settings_give_one(configure, work):
    for session in (Session(root=work), configure({"paths.deny": [".env"]})):
        with pytest.raises(SkimError, match=r"run\.enabled"):
            session.run("echo hello")
    assert "hello" in configure({"paths.deny": [".env"], "run": {"enabled": True}}).run("echo hello").text


def test_a_misspelt_rule_is_an_error_that_names_its_line(state):
    state.mkdir()
    (state / "config.json").write_text('\ufeff{\n// rules\n"paths": {\n"denny": [".env"]}}', encoding="utf-8")
    with pytest.raises(SkimError, match=r"line 4: paths\.denny"):
        Session()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"path": {"deny": [".env"]}}', "The nearest is paths.deny"),
        ('{"Paths.deny": [".env"]}', "The nearest is paths.deny"),
        ('{"paths": {"deny": [".env"]}, "paths": {}}', "given twice"),
        ('{"paths": {"deny": [".env"], "deny": []}}', "given twice"),
        ('{"run": {"enabled": false}, "run.enabled": true}', "given twice"),
        ('{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "given twice"),
        ('{"permissions": {"deny": ["Read(.env)"]}}', "guards nothing"),
        ('{"deny": [".env"]}', "guards nothing"),
        ('{"settings": {"files": {"deny": [".env"]}}}', "guards nothing"),
        ('{"trim": false}', "must be an object"),
        ('{"projects": {"/a": {"paths": {"deny": [".env"]}}}}', "has no effect"),
        ('{"paths.rules": [{"source": "a", "patterns": "b"}]}', "must be a list of rule sets"),
        ('{"paths.rules": [{"source": "a", "patterns": ["("], "syntax": "regex"}]}', "Bad regular expression"),
        ('{"tools.deny": ["db__{drop,delete}"]}', "braces"),
        *(
            (json.dumps({"paths": {"deny": [glob]}}), said)
            for glob, said in {
                "${env:KEYS}/a": "holds ${env:KEYS}",
                "$KEYS/a": "not filled in",
                "*.{pem,key": "brace",
                "*.{pem, key}": "space",
                "{a,b}" * 9: "alternatives",
                "*.pem,*.key": "several globs",
                "*.pem *.key": "several globs",
                '"*.pem"': "quotes",
                "file:///keys": "URL",
                "*.@(pem)": "extended pattern",
                "Read(.env)": "a client's rule",
                r".*\.env$": "regular expression",
                "!a": "no rule before it",
                "*/../a": "after a wildcard",
                "": "empty",
            }.items()
        ),
    ],
)
def test_a_rule_that_guards_nothing_is_objected_to(state, text, said):
    place(state / "config.json", text)
    done = cli("config", "validate")
    assert done.code == 1 and said in done.err and not done.out


def test_ordinary_rules_and_remarks_are_valid(state):
    globs = [
        ".env*",
        "!.env.example",
        "*.{pem,key}",
        "~/.ssh/**",
        "../keys/",
        "${workspaceFolder}/a",
        "app/(shop)/[ab].ts",
    ]
    remarks = {"$schema": "a", "comment": "deny keys", "_tools": {"mode": "ask"}, "editor": {"font": "a/path"}}
    text = json.dumps(remarks | {"paths": {"//": "why", "deny": globs}})
    place(state / "config.json", '{"//": "one", "//": "two", ' + text[1:])
    assert cli("config", "validate").code == 0


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"path": {"deny": ["a"]}}', {"paths.deny": ["a"]}),
        ('{"paths": {"deny": ["a"]}, "paths": {"deny": ["b"]}}', {"paths.deny": ["b", "a"]}),
        ('{"paths": {"deny": ["a"], "deny": 1, "deny": []}}', {"paths.deny": ["a"]}),
        ('{"run": {"enabled": false}, "run.enabled": true}', {"run.enabled": False}),
        ('{"tools": {"mode": "readonly", "mode": "allow"}}', {"tools.mode": "readonly"}),
        ('{"Tool.deny": ["a__b"]}', {"tools.deny": ["a__b"]}),
        ('{"store": {"max_mb": 1}, "store": {"max_mb": 2}}', {"store.max_mb": 2}),
        ('{"runs": {"enabled": true}, "stores": {"max_mb": 1}, "trim": true, "trim.spaces": 1}', {}),
        ('{"_paths": {"deny": ["a"]}, "paths_old": {"deny": ["a"]}}', {}),
    ],
)
def test_a_file_that_the_first_release_loaded_still_loads_and_loses_no_limit(state, work, text, values):
    place(state / "config.json", text)
    assert load_settings(Home.find(), work).values == values


def test_a_deny_glob_that_cannot_work_refuses_every_path_and_says_why(configure, write):
    session = configure({"paths.deny": ["${env:KEYS}/a"]})
    with pytest.raises(SkimError, match=r"every path.*holds \$\{env:KEYS\}"):
        session.open(write("a.txt", "text"))


def test_a_rename_reaches_all_of_a_root_below_the_working_folder(write, work):
    write("app/lib/fees.py", "def fee():\n    return 1\n")
    inside, outside = (write(name, "from lib.fees import fee\n") for name in ("app/main.py", "other.py"))
    with Session(root=work / "app") as session:
        session.patch("app/lib/fees.py", "fee", old_text="fee", rename="levy")
    assert "levy" in inside.read_text("utf-8") and "levy" not in outside.read_text("utf-8")


def test_a_folder_inside_a_folder_of_secrets_is_not_indexed(session, write):
    write(".ssh/work/config", "Host marked\n")
    assert "marked" not in session.repo(".ssh/work", "Host").text


@posix_only
def test_a_folders_name_is_never_read_as_a_glob(configure, write, monkeypatch):
    monkeypatch.chdir(write("a [1] {b,c} *\\/keys/a.txt", "secret").parents[1])
    with pytest.raises(SkimError, match=r"paths\.deny"):
        configure({"paths.deny": ["keys/*"]}).open("keys/a.txt")


def test_a_later_rule_reaches_the_stored_results_of_a_search_and_a_command(session, configure, write):
    write("a.txt", "key: open\n")
    write("vault.txt", "key: plum\n")
    found, ran = session.grep("key").handle, session.run("git diff --no-index a.txt vault.txt").handle
    later = configure({"paths": {"deny": ["vault.txt"]}})
    shown = later.expand(found, "L1-").text
    assert "key: open" in shown and "plum" not in shown and "vault.txt are blank" in shown
    with pytest.raises(SkimError, match=r"text of vault\.txt, which is now denied"):
        later.expand(ran, "L1-")
