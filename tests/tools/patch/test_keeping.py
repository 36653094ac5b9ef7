"""Replacing a symbol by name keeps its decorators and doc comment, each unless the new text has its own."""

import pytest
from support.outlines import example, read

from skimfold.core.errors import PatchError
from skimfold.readers.code.languages import LANGUAGES

PAY = '@login_required\n# staff only\n@limit(\n    3\n)\ndef pay():\n    """Charges.\n\n    Twice."""\n    return 1\n'
JAVA = "class A {\n    /** Charges. */\n    @Override\n    void pay() { a(); }\n}\n"


@pytest.mark.parametrize("language", [language.name for language in LANGUAGES])
def test_a_definition_sent_without_what_precedes_it_changes_nothing(language, session, opened):
    file_name, source, _, _ = example(language)
    lines, symbols = source.split("\n"), read(file_name, source).symbols
    path, handle = opened(source, file_name)
    names = [symbol.qualified for symbol in symbols]
    for symbol in symbols:
        is_alone = sum(other.place == symbol.place for other in symbols) == 1 and symbol.place.whole_lines
        is_unique = sum(name.endswith(symbol.qualified) for name in names) == 1
        if (symbol.decorators or symbol.doc) and symbol.kind != "section" and is_alone and is_unique:
            first, *rest = lines[symbol.line - 1 : symbol.place.last]
            margin = first[: len(first) - len(first.lstrip())]
            session.patch(handle, symbol.qualified, "\n".join([margin + first[symbol.column :], *rest]))
            assert path.read_bytes().decode() == source, symbol.qualified


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "source", "new_text", "expected"),
    [
        ("a.py", PAY, "def pay():\n    return 2", PAY.replace("1", "2")),
        ("a.py", PAY, "def charge():\n    return 1", PAY.replace("pay", "charge")),
        ("a.py", PAY, "def fee(): ...\ndef pay():\n    return 1", f"def fee(): ...\n{PAY}"),
        ("a.py", PAY, "# TODO\ndef pay():\n    return 1", f"# TODO\n{PAY}"),
        ("a.py", PAY, '@open\ndef pay():\n    "New."', '@open\ndef pay():\n    "New."\n'),
        ("a.py", "def pay():\n    'Old.'\n", "def pay(\n):\n  return 2", "def pay(\n):\n  'Old.'\n  return 2\n"),
        ("A.java", JAVA, "    void pay() { b(); }", JAVA.replace("a();", "b();")),
        ("A.java", JAVA, "    /** New. */\n    void pay() { a(); }", JAVA.replace("Charges", "New")),
        ("A.java", JAVA, "    @Test\n    void pay() { a(); }", JAVA.replace("Override", "Test")),
        ("A.java", JAVA, "    // TODO\n    void pay() { a(); }", JAVA.replace("void", "// TODO\n    void")),
        ("A.java", "class A { @Test void pay() {} }", "int pay() {}", "class A { @Test int pay() {} }"),
        ("a.cs", "class A {\n  [Auth] void pay() {}\n}", "  int pay() {}", "class A {\n  [Auth] int pay() {}\n}"),
        ("a.ts", "class A {\n  @Input() pay = 1;\n}", "  pay = 2;", "class A {\n  @Input() pay = 2;\n}"),
        ("a.rs", "/// Old.\n#[test]\nfn pay() {}\n", "/// New.\nfn pay() {}", "/// New.\n#[test]\nfn pay() {}\n"),
        (
            "a.go",
            "// Old.\n//go:noinline\nfunc pay() {}\n",
            "// New.\nfunc pay() {}",
            "// New.\n//go:noinline\nfunc pay() {}\n",
        ),
        ("a.c", "__attribute__((cold))\nint pay() {}\n", "long pay() {}", "__attribute__((cold))\nlong pay() {}\n"),
        (
            "a.php",
            "<?php\n#[Pure]\nfunction pay() {}\n",
            "function pay($a) {}",
            "<?php\n#[Pure]\nfunction pay($a) {}\n",
        ),
        ("a.yaml", "# In cents.\npay: 1\n", "pay: 2", "# In cents.\npay: 2\n"),
    ],
)
def test_each_part_is_kept_unless_the_new_text_has_its_own(patched, name, source, new_text, expected, ending):
    _, text = patched(name, source.replace("\n", ending), anchor="pay", new_text=new_text)
    assert text == expected.replace("\n", ending)


def test_the_reply_says_what_was_kept(patched):
    reply, _ = patched("A.java", JAVA, anchor="pay", new_text="    void pay() {}")
    assert "kept @Override on pay, the doc comment of pay" in reply.text and "removed" not in reply.text


@pytest.mark.parametrize("new_text", ["", "# gone", "pay = print"])
def test_a_decorator_never_passes_to_the_next_function(patched, new_text):
    reply, text = patched("a.py", PAY + "def other(): ...\n", anchor="pay", new_text=new_text)
    assert "@" not in text and ("removed or changed the decorator of pay" in reply.text) == bool(new_text)


def test_lines_are_replaced_as_given(patched):
    assert patched("a.py", PAY, anchor="L1-10", new_text="def pay(): ...")[1] == "def pay(): ...\n"


@pytest.mark.parametrize("new_text", ["def a(): ...\ndef b(): ...", "df pay(:"])
def test_a_decorator_without_a_clear_owner_is_a_refusal(opened, session, new_text):
    path, handle = opened(PAY, "a.py")
    with pytest.raises(PatchError, match=r"not clear where the decorators of pay should go.*L1-10"):
        session.patch(handle, "pay", new_text)
    assert path.read_text() == PAY


def test_a_template_keeps_its_head_and_attributes_or_the_patch_is_refused(opened, session):
    path, handle = opened(source := "template <class T>\n[[nodiscard]]\nT pay(T x) { return x; }\n", "a.cpp")
    with pytest.raises(PatchError, match=r"pay is a template.*L1-3"):
        session.patch(handle, "pay", "T pay(T x) { return -x; }")
    assert path.read_text() == source
    session.patch(handle, "pay", source.replace("return x", "return -x"))
    assert path.read_text() == source.replace("return x", "return -x")
