"""What a rename relies on, and input that must not stop a search."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.marked import ask

from skimfold.core.text import Text
from skimfold.readers.code.languages import language_for
from skimfold.references.conflicts import Conflicts
from skimfold.references.renaming import renaming
from skimfold.references.scopes import File


def sites_of(folder, name):
    return ask(folder, lambda finder: finder.references(finder.definitions(name)[0]).sites)


def test_a_shorthand_is_spelled_out_on_the_side_that_changes(write, work):
    write("a.rs", "struct Cart { size: u8 }\nfn make(size: u8) -> Cart { let Cart { size } = Cart { size }; }\n")
    write("a.ts", "export function levy() {}\nconst all = { levy };\nexport { levy };\n")
    assert [site.renamed("n") for site in sites_of(work, "Cart.size")] == ["n", "n: size", "n: size"]
    assert [site.renamed("n") for site in sites_of(work, "levy")] == ["n", "levy: n", "n"]


def test_uses_through_an_alias_are_told_apart_even_under_the_same_name(write, work):
    write("tax.ts", "export default function levy() {}\n")
    write("use.ts", 'import levy from "./tax";\nlevy();\n')
    assert [(site.path, site.role, site.aliased) for site in sites_of(work, "levy")] == [
        ("tax.ts", "definition", False),
        ("use.ts", "import", True),
        ("use.ts", "use", True),
    ]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")])
def test_columns_count_characters_however_the_file_is_saved(write, work, encoding, newline):
    write("a.py", f"def größe(): ...{newline}é = '😀', größe(), übergröße{newline}".encode(encoding))
    assert [site[1:4] for site in sites_of(work, "größe")] == [(1, 4, 9), (2, 9, 14)]


@pytest.mark.parametrize(
    ("name", "new", "where"),
    [
        ("levy", "other", "tax.py:2"),  # a neighbour
        ("levy", "json", "use.py:1"),  # an import beside its import
        ("levy", "rate", "use.py:3"),  # a parameter around a use
        ("levy", "len", "use.py:4"),  # a built-in that it would hide
        ("levy", "pay", None),
        ("Cart.total", "pay", "tax.py:4"),  # inherited
        ("Cart.total", "wrap", "use.py:6"),  # in a subclass
        ("Cart.total", "other", None),
    ],
)
def test_a_new_name_conflicts_where_it_would_change_a_meaning(write, work, name, new, where):
    write(
        "tax.py",
        "def levy(): ...\ndef other(): ...\nclass Base:\n"
        "  def pay(self): ...\nclass Cart(Base):\n  def total(self): ...\n",
    )
    write(
        "use.py",
        "import json\nfrom tax import levy, Cart\ndef f(rate): levy()\nlen([])\n"
        "class Gift(Cart):\n  def wrap(self): ...\n",
    )

    def conflict(finder):
        return Conflicts(finder, renaming(finder, *finder.definitions(name)), new).taken()

    assert ask(work, conflict) == (where and f"at {where}")


def test_chains_too_long_to_follow_end_in_possible_uses(write, work):
    steps = "".join(f"v{number + 1} = v{number}\n" for number in range(500))
    write("a.py", f"class A:\n  def run(self): return self\nv0 = A()\n{steps}v500.run()\nA(){'.run()' * 300}\n")
    sites = sites_of(work, "A.run")
    assert len(sites) == 302 and sites[1].kind == "possible" and sites[2].kind == "certain"


_PIECES = (
    'a b a.b a::b self this super ( ) { } [ ] < > , ; : = => -> \n * & | ? ! " #'
    " class fn func def import use from as for in let var new"
)


@pytest.mark.parametrize("extension", ["py", "js", "ts", "tsx", "go", "java", "cs", "rs"])
def test_nonsense_is_searched_without_a_fault(write, work, extension):
    texts = []

    @settings(max_examples=30)
    @given(st.lists(st.sampled_from(_PIECES.split(" ")), min_size=5, max_size=60).map(" ".join))
    def parse(text):
        file = File(f"a.{extension}", Text.of(text), language_for(f"a.{extension}"))
        assert all(file.spelling(node) == "b" for _, node in file.occurrences("b"))
        texts.append(text)

    parse()
    for number, text in enumerate(texts):
        write(f"n{number}.{extension}", text)
    write(
        f"a.{extension}",
        {"py": "class b: ...", "go": "type b struct{}", "rs": "struct b;"}.get(extension, "class b {}"),
    )

    def spelled(finder):
        sites = finder.references(finder.definitions("b", f"a.{extension}")[0]).sites
        return {finder.text(site.path).line(site.line)[site.start : site.stop] for site in sites}

    assert ask(work, spelled) == {"b"}


@pytest.mark.parametrize(
    "use",
    [
        "print(cart . size)",
        "print(cart.  # why\n  size)",
        "print(f'{cart.size}')",
        "print(Cart(\n  1, size\n  = 2))",
        "class Big(Cart): first, size, last = 1, 2, 3",
        "class Big(Cart): size: int",
        "class Big(Cart):\n  async def size(self): ...",
    ],
)
def test_a_member_is_found_however_it_is_written_in_a_file_that_names_it_once(write, work, use):
    write("cart.py", "class Cart:\n  size: int = 0\n")
    write("use.py", f"from cart import Cart\ncart = Cart()\n{use}\n")
    found = ask(work, lambda finder: finder.references(finder.definitions("Cart.size", "cart.py")[0]))
    assert "use.py" in {one.path for one in (*found.sites, *found.overrides)}
