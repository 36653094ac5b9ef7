"""Valid code is not called broken, and a definition whose end is a guess says so."""

import pytest
from support.outlines import described, read, spans

from skimfold import SkimError

VALID = {
    "link.tsx": 'export function Link() {\n  return <a href="/find?a=1&b=2">Tom & Jerry</a>;\n}\n',
    "icon.jsx": "function Icon() {\n  return <i class={name} />;\n}\n",
    "mock.ts": 'async function load(original) {\n  return await original<typeof import("./clock")>();\n}\n',
    "row.ts": "interface Row {\n  count: number\n  in_stock: number\n}\n",
    "size.kt": "fun size(x: Any) = when (x) {\n    is String if x.isEmpty() -> 0\n    else -> 1\n}\n",
    "form.hpp": "class Form : public QWidget {\n  Q_OBJECT\n  Q_PROPERTY(int size READ size)\nsignals:\n"
    "  void sent(QString text = {});\nprivate slots:\n  void send() { emit sent(); }\n};\n",
    "sum.c": "int sum(struct list *l) {\n  list_for_each(i, l) {\n    go(i);\n  }\n  return 0;\n}\n",
    "sink.cpp": "template class sinks::File<Mutex>;\nTEST(Sink, enum) {}\n",
    "Page.m": '#import "Page.h"\n@implementation Page\n- (id)tag { return [self wrap:@"<a href=\\"(\\">"]; }\n@end\n',
}


@pytest.mark.parametrize("file_name", VALID)
def test_valid_code_that_its_grammar_lacks_is_read_without_errors(file_name):
    outline = read(file_name, VALID[file_name])
    assert outline.symbols
    assert (outline.error_lines, outline.unpaired_line) == ([], None)


def test_qt_labels_do_not_hide_members():
    assert [symbol.name for symbol in read("form.hpp", VALID["form.hpp"]).symbols] == ["Form", "sent", "send"]


def test_unknown_syntax_inside_a_body_is_not_mentioned(session, write):
    source = "function first(a) {\n  return a |> double(%) |> /[(]/.test(%);\n}\n\nfunction second() {}\n"
    outline = read("x.js", source)
    assert outline.error_lines
    assert outline.unpaired_line is None
    assert "syntax" not in session.open(str(write("x.js", source)), detail="names").text


def test_unknown_syntax_between_definitions_is_mentioned_without_blame(session, write):
    reply = session.open(str(write("x.go", "package a\n\nnewword A {\n}\n\nfunc b() {}\n")), detail="names").text
    assert "may be inexact near line 3" in reply
    assert "syntax error" not in reply


@pytest.mark.parametrize(("attempt", "handler"), [("LIB_TRY", "LIB_CATCH(...)"), ("Attempt", "Recover(...)")])
def test_macros_for_try_and_catch_do_not_cut_a_function_short(attempt, handler):
    report = f"void report(int code) {{\n  {attempt} {{\n    auto e = make(code);\n    send(e);\n    return;\n  }}\n"
    report += f"  {handler} {{}}\n  fallback(code);\n}}\n"
    assert described("x.cc", f"{report}\nint next() {{ return 1; }}\n") == "L1-9 function report\nL11 function next\n"


def test_a_kotlin_constructor_may_start_on_its_own_line():
    source = "class Cart\n@Inject\nprivate constructor(val a: Int) {\n  fun total() = a\n}\n"
    assert spans("x.kt", source, "Cart") == [source]


@pytest.mark.parametrize(
    ("file_name", "source", "line", "doubted"),
    [
        ("x.go", "package a\nfunc a() {}\n\nfunc b() {\n\tif x {\n\t\tgo1()\n}\n\nfunc c() {}\n", 5, ["b"]),
        ("x.c", "int a() {\n  each(i) {\n    go(i);\n  }\n  return 0;\n\nint b() {\n  return 1;\n}\n", 1, ["a"]),
        ("x.py", "def a():\n    return f((1)\n\ndef b():\n    pass\n", 2, ["a"]),
        ("x.R", "a <- function() {\n  f(\n}\nb <- function() 1\n", 2, ["a"]),
        ("x.proto", "message A {}\nmessage B {\n  int32 c = 1;\n", 2, ["B", "c"]),
        ("x.m", "@implementation A\n- (void)a {}\n- (void)b {\n@end\n", 3, ["A", "b"]),
    ],
)
def test_an_unpaired_bracket_is_certain_and_puts_its_definition_in_doubt(file_name, source, line, doubted):
    outline = read(file_name, source)
    assert outline.unpaired_line == line
    assert [symbol.name for symbol in outline.symbols if symbol.in_doubt] == doubted


def test_an_element_that_may_have_taken_anothers_end_tag_is_in_doubt():
    source = '<div id="outer">\n  <div id="inner">\n    text\n</div>\n<nav>\n</nav>\n'
    assert [symbol.name for symbol in read("x.html", source).symbols if symbol.in_doubt] == ["outer", "inner"]


def test_a_name_in_doubt_expands_with_a_warning_and_is_no_patch_target(session, write):
    source = "function a() {\n  if (x) {\n    go();\n}\n\nfunction b() {}\n"
    path = write("x.js", source)
    assert "may go on past this span" in session.expand(str(path), ["a"]).text
    assert "may go on" not in session.expand(str(path), ["b"]).text
    with pytest.raises(SkimError):
        session.patch(session.open(str(path)).handle, anchor="a", new_text="function a() {}\n")
    assert path.read_text(encoding="utf-8") == source
