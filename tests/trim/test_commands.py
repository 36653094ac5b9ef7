import pytest
from hypothesis import given
from hypothesis import strategies as st

from skimfold.trim import commands
from skimfold.trim.commands import parse_command


@pytest.mark.parametrize(
    ("command", "roles"),
    [
        ("cd api && timeout 60 go test ./... 2>&1 | grep -v cached | tail -5", "test"),
        ("cat > t.py <<'EOF'\ncat x\nEOF\npython -m pytest t.py", "test"),
        ("python - <<'EOF'\ns = open('a').read()\nopen('a', 'w').write(s)\nEOF\nmake", "other test"),
        ("for f in *.py; do sed -n 1,5p $f; done", "print"),
        ("sed -i s/a/b/ x.py && ./run", "other"),
        ("cat notes.txt > /dev/stderr; make", "print test"),
        ("git -C shop --no-pager log -p", "diff"),
        ("gh pr diff 7", "diff"),
        ("git show HEAD~1:cart.py", "print"),
        ("git log --oneline", "other"),
        ("make; git diff --stat", "list test"),
        ("find . -name '*.py' -exec grep -l total {} +", "search"),
        ("ssh host 'tail -5 app.log'", "print"),
        ("Get-ChildItem -Recurse | Select-String total", "list search"),
        ("dotnet test | Select-String Failed", "test"),
        ('pwsh -Command "gc .\\a.txt"', "print"),
        ("[IO.File]::ReadAllText('a.txt')", "other print"),
        ("x" * 300_000, "print"),
        ("cd a && " * 5000 + "make | grep x", "test"),
    ],
    ids=lambda value: value[:40],
)
def test_the_roles_of_what_reaches_the_model(command, roles):
    assert sorted(parse_command(command).roles) == roles.split()


def test_a_command_that_takes_too_long_to_parse_gets_the_role_that_loses_nothing(monkeypatch):
    monkeypatch.setattr(commands, "_MAX_PARSE_SECONDS", -1)
    assert parse_command("pytest; " * 1000).roles == {"print"}


_PARTS = [
    "pytest",
    "grep -n",
    "|",
    "&&",
    ";",
    "\n",
    "<<EOF",
    ">",
    "'",
    '"',
    "$(",
    ")",
    "{",
    "\\",
    "git",
    "env",
    "\udc80",
]


@given(st.lists(st.sampled_from(_PARTS) | st.text("a #`\0é", max_size=4), max_size=12))
def test_a_leading_print_is_found_whatever_follows_it(parts):
    assert "print" in parse_command(f"cat expected.txt;\n{' '.join(parts)}").roles
