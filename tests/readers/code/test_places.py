"""A patch replaces exactly a symbol's place, so a place must hold the symbol and nothing else."""

import pytest
from support.outlines import described, read, spans

from skimfold.core.text import Text
from skimfold.readers.code.reader import read_code


def test_columns_count_characters_where_code_shares_a_line():
    source = 'var é="😀";function a(){return "ü"}function b(){}\n'
    assert spans("x.js", source, "a") == ['function a(){return "ü"}']
    assert spans("x.js", source, "b") == ["function b(){}"]


def test_long_names_outside_ascii_survive_being_parsed_in_chunks():
    names = [f"{'名' * 50}{number}" for number in range(60)]
    outline = read("x.py", "".join(f"def {name}(): ...\n" for name in names))
    assert ([symbol.name for symbol in outline.symbols], outline.error_lines) == (names, [])


def test_a_trailing_comment_is_taken_in_but_code_after_it_is_not():
    assert spans("x.js", "function a() {}; // why\n", "a") == ["function a() {}; // why\n"]
    assert spans("x.js", "function a() {} /* why */ run();\n", "a") == ["function a() {}"]


def test_form_feeds_and_line_separators_do_not_count_as_lines():
    assert described("x.py", 'A = "\u2028\x85"\n\x0c\ndef f():\n    pass\n') == "L1 constant A\nL3-4 function f\n"


def test_undecodable_bytes_move_nothing():
    outline = read_code(Text.of(b'var s="\xff\xfe";function a(){}\n'), "x.js")
    assert outline.definitions[0].place == (1, 1, 11, 25)


def test_only_a_comment_that_touches_a_definition_is_its_doc():
    source = "#!/bin/sh\na() { :; }\n# Apart.\n\nb() { :; }\nrun # Its own.\nc() { :; }\n"
    assert described("x.sh", source) == "L2 function a\nL5 function b\nL7 function c\n"


def test_a_comment_between_attributes_stays_inside():
    assert described("x.rs", "#[test] // why\n#[ignore]\nfn a() {}\n") == "L1-3 function a\n"


def test_macros_do_not_hide_or_cut_definitions():
    source = """\
BEGIN_DECLS
class SHOP_EXPORT Cart : public Base {
  Q_OBJECT
 public:
  int total() const SHOP_NOEXCEPT;
  int count_ GUARDED_BY(lock_);
};
SHOP_API int WINAPI open(int a) {
#ifdef FAST
  if (a) {
#else
  if (!a) {
#endif
  }
}
#define TWICE(x) /* both */ \\
  (x + x)
"""
    expected = (
        "L2-7 class Cart\nL5 function Cart.total\nL6 field Cart.count_\nL8-15 function open\nL16-17 macro TWICE\n"
    )
    assert described("x.cc", source) == expected
    assert read("x.cc", source).error_lines == []


def test_a_scala_body_may_open_on_its_own_line():
    source = "trait A[T]\n    extends B[T]\n    with scala.C\n{ self : T =>\n\n  def a: Int\n}\n"
    assert described("x.scala", source) == "L1-7 trait A\nL6 function A.a\n"


def test_a_stored_procedure_runs_to_the_end_of_its_batch():
    source = "CREATE PROC [dbo].[clear] AS\nDELETE FROM a;\nDELETE FROM b;\nGO\nCREATE VIEW v AS SELECT 1\nGO\n"
    assert described("x.sql", source) == "L1-3 proc dbo.clear\nL5 view v\n"


@pytest.mark.parametrize(
    ("file_name", "source", "anchor", "expected"),
    [
        ("A.java", "class A {\n  A() {}\n}\n", "A", ["class A {\n  A() {}\n}\n"]),
        ("A.java", "class A {\n  A() {}\n}\n", "A.A", ["  A() {}\n"]),
        ("a.rs", "struct A;\nimpl A {}\n", "A", ["struct A;\n", "impl A {}\n"]),
        ("a.rs", "struct A;\nimpl A {}\n", "struct A", ["struct A;\n"]),
        ("a.go", "func (a *A) Run() {}\nfunc (b B) Run() {}\n", "A.Run", ["func (a *A) Run() {}\n"]),
        ("a.py", "def total(): ...\n", "def total()", ["def total(): ...\n"]),
        ("a.md", "# Get started\ntext\n", '"Get started"', ["# Get started\ntext\n"]),
        ("a.md", "# get started\n# started\n", "## Get Started", ["# get started\n"]),
        ("a.yml", "steps:\n  - run: a\n  - run: b\n", "steps[1]", ["  - run: b\n"]),
        ("a.toml", "[tool.cart]\nrate = 2\n", "tool.cart.rate", ["rate = 2\n"]),
    ],
)
def test_a_name_can_be_given_as_a_view_shows_it(file_name, source, anchor, expected):
    assert spans(file_name, source, anchor) == expected


def test_a_comment_among_decorators_is_part_of_the_definition_but_not_its_signature():
    source = "# Above.\n@overload\n# type: ignore\ndef pick(key): ...\n"
    assert spans("x.py", source, "pick") == [source.removeprefix("# Above.\n")]
    assert read("x.py", source).symbols[0].line == 4


def test_a_ruby_constant_takes_in_its_here_document():
    query = "QUERY = <<~SQL.strip # all\n  select 1\nSQL\n"
    assert spans("x.rb", f"LIMIT = 9\n{query}def run; end\n", "QUERY") == [query]
    assert spans("x.rb", f"LIMIT = 9\n{query}", "LIMIT") == ["LIMIT = 9\n"]


def test_sql_statements_may_share_a_line():
    assert spans("x.sql", "create table a(x int); create table b(y int);\n", "b") == ["create table b(y int);"]
