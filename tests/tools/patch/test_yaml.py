"""Replacing a YAML key takes that entry alone, and YAML that a patch breaks is reported."""

import pytest


@pytest.mark.parametrize(
    "entry", ["a: 1\n", "a:\n", "a:\n  - x\n", "a: |\n  x\n", "a: [\n1,\n]\n", 'a: "x"\n', "? a\n: 1\n"]
)
@pytest.mark.parametrize(
    "following",
    [
        "? long key\n: 2\n",
        "?\n  - x\n: - y\n",
        "? |\n  text\n: b: 2\n",
        "[x, y]: 2\n",
        "{x: 1}: 2\n",
        "k" * 500 + ": 2\n",
        ": no key\n",
        "{{ .name }}: 2\n",
        "{{- include 'labels' . }}\n",
        "{{- if .on }}\nb: 2\n{{- end }}\n",
        "# about b\nb: 2\n",
    ],
)
def test_the_next_entry_stays(patched, entry, following):
    assert patched("a.yaml", f"{entry}{following}z: 3\n", anchor="a", new_text="a: 5")[1] == f"a: 5\n{following}z: 3\n"


def test_a_template_block_is_taken_whole_or_not_at_all(patched):
    chart = "{{- if .on }}\na:\n{{- if .b }}\n  b: 1\n{{- end }}\n{{ toYaml .c | indent 2 }}\n{{- end }}\n"
    assert patched("a.yaml", chart, anchor="a", new_text="a: 5")[1] == "{{- if .on }}\na: 5\n{{- end }}\n"
    assert patched("a.yaml", chart, anchor="a.b", new_text="  b: 2")[1] == chart.replace("1", "2")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("    steps", "   steps", "syntax error at line 4"),
        ("linux", '"linux', "syntax error at line 5"),
        ("    os", "\tos", "syntax error at line 3"),
        ("steps", "os", "line 4: the key 'os' occurs twice"),
        ("&base ", "", "line 5: the alias *base has no anchor"),
        ("linux", "\x01", "syntax error at line 3"),
        ("    steps", "{{- if .x }}\n    steps", "may be a template"),
        ("linux", "!Ref linux", ""),
        ("[]", "[]\n    1: a\n    '1': b", ""),
        ("*base", "*base\n---\njobs: 1", ""),
        ("[]", "[" * 900 + "]" * 900, ""),
    ],
    ids=lambda value: value[:20],
)
def test_broken_yaml_is_reported(patched, old, new, told):
    source = "jobs:\n  test: &base \n    os: linux\n    steps: []\n  lint: *base\n"
    text = patched("ci.yml", source, old_text=old, new_text=new)[0].text
    assert told in text if told else "syntax" not in text
