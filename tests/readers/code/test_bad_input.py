import pytest
from support.outlines import described, read

from skimfold.core.errors import UnreadableError
from skimfold.readers.code import grammar

TEMPLATES = {
    "x.py": "class A:\n    def a(self):\n        LINE\n\n    def b(self):\n        return 'b'\n\ndef c():\n    pass\n",
    "x.js": 'class A {\n  a() {\n    LINE\n  }\n  b() {\n    return "b";\n  }\n}\nfunction c() {}\n',
    "x.java": 'class A\n    implements B {\n  void a() {\n    LINE;\n  }\n  void b() {\n    f("b");\n  }\n}\n',
    "x.cpp": 'namespace n {\n\nvoid a() {\n  LINE;\n}\n\nvoid b() {\n  f("b");\n}\n\n}\n',
    "x.rb": 'class A\n  def a\n    LINE\n  end\n\nprivate\n\n  def b\n    "b"\n  end\nend\n',
    "x.php": '<?php\n\nfunction a() {\n  LINE;\n}\n\nfunction b() {\n  f("b");\n}\n',
    "x.R": 'a <- function() {\n  LINE\n}\nb <- function() {\n  "b"\n}\n',
}


@pytest.mark.parametrize("broken", ["return (((", 'f("unclosed', "if (x) {"])
@pytest.mark.parametrize("file_name", TEMPLATES)
def test_a_syntax_error_is_reported_and_costs_no_definition(file_name, broken):
    template = TEMPLATES[file_name]
    sound, source = template.replace("LINE", "f()"), template.replace("LINE", broken)
    line = template[: template.index("LINE")].count("\n") + 1
    assert read(file_name, sound).error_lines == []
    assert described(file_name, source) == described(file_name, sound)
    assert line - 1 <= read(file_name, source).error_lines[0] <= line


def test_a_definition_whose_own_head_is_unknown_syntax_is_still_named():
    source = "def first<!T!>(a ~> b):\n    return a\n\ndef second():\n    pass\n"
    assert described("x.py", source) == "L1-2 function first\nL4-5 function second\n"


def test_text_in_a_string_is_not_taken_for_a_definition_after_an_error():
    source = 'def a():\n    return (((\n    """\ndef example():\n    """\n\ndef b():\n    pass\n'
    assert [symbol.name for symbol in read("x.py", source).symbols] == ["a", "b"]


def test_a_string_that_runs_over_the_margin_does_not_end_a_broken_function():
    source = 'a() {\n  text="\nb\n"\n  return (((\n}\n\nc() { :; }\n'
    assert described("x.sh", source) == "L1-6 function a\nL8 function c\n"


def test_python_nested_deep_enough_to_crash_its_grammar_is_refused():
    source = "".join(f"{' ' * depth}if x:\n" for depth in range(600)) + " " * 600 + "'a'\n"
    with pytest.raises(UnreadableError, match="levels of indentation"):
        read("x.py", source)


@pytest.mark.parametrize(
    ("file_name", "source"),
    [
        ("x.js", "function f(){\n" * 900 + "}\n" * 900),
        ("x.yml", "".join(f"{' ' * depth}k:\n" for depth in range(900))),
    ],
    ids=["javascript", "yaml"],
)
def test_other_deep_nesting_is_outlined(session, write, file_name, source):
    assert len(read(file_name, source).symbols) == 900
    assert "fallback" not in session.open(str(write(file_name, source)), detail="names").text


@pytest.mark.parametrize(
    ("file_name", "source", "first"),
    [
        ("x.xml", "<list>" + "<a>" * 2000 + " " * 1_000_000, "list"),
        ("x.R", "f <- function()\n" * 10_000 + "1\n", "f"),
    ],
    ids=["xml", "r"],
)
def test_many_definitions_with_one_far_end_do_not_each_walk_to_it(file_name, source, first):
    symbol = read(file_name, source).symbols[0]
    assert (symbol.name, symbol.place.last) == (first, source.count("\n") or 1)


@pytest.mark.parametrize(
    ("unit", "size_bytes", "reason"),
    [("f();", grammar.MAX_MINIFIED_BYTES, "minified code over 1 MB"), ("f()\n", grammar.MAX_BYTES, "code over 4 MB")],
)
def test_huge_code_falls_back_and_says_why(session, write, unit, size_bytes, reason):
    reply = session.open(str(write("x.js", unit * (size_bytes // len(unit) + 1)))).text
    assert f"fallback to a plain view: {reason}" in reply


def test_a_parse_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(grammar, "_BASE_SECONDS", -1)
    with pytest.raises(UnreadableError, match="parsing was stopped"):
        read("x.go", "func a() {}\n" * 1000)
