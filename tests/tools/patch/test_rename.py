import json
import os
import re

import pytest
from support.samples import notes

from skimfold import Session, SkimError
from skimfold.core import tokens
from skimfold.tools.verify import parse_reply

BANK = {
    "bank/__init__.py": 'from bank.fees import fee\n\n__all__ = ["fee"]\n',
    "bank/fees.py": "def fee(amount):\n    return amount / 100\n\n\ndef rate():\n    return 1\n",
    "bank/account.py": (
        "from bank.fees import fee\n\n\nclass Account:\n    def close(self):\n"
        '        # a fee is due\n        return fee(1), "fee"\n\n    def drop(self):\n        return self.close()\n'
    ),
    "bank/savings.py": (
        "from bank.account import Account\nfrom bank.fees import fee as charge\n\n\nclass Savings(Account):\n"
        "    def close(self):\n        return charge(2)\n\n\ndef end(account: Account, other):\n"
        "    account.close()\n    other.close()\n"
    ),
}


@pytest.fixture
def tree(write):
    """Writes files, and gives a function for the lines that have changed in them since."""

    def tree(files):
        paths = {name: write(name, text) for name, text in files.items()}

        def changed():
            lines = {
                name: zip(files[name].split("\n"), paths[name].read_text().split("\n"), strict=True) for name in files
            }
            return sorted(new.strip() for pairs in lines.values() for old, new in pairs if old != new)

        return changed

    return tree


def rename(session, path, anchor, name):
    return session.patch(session.open(path).handle, anchor, rename=name)


@pytest.mark.parametrize(
    ("path", "anchor"),
    [("bank/fees.py", "fee"), ("bank/fees.py", "@2"), ("bank/fees.py", "L1"), ("bank/account.py", "fee")],
)
def test_the_definition_imports_and_uses_change_but_not_aliases_comments_or_strings(session, tree, path, anchor):
    changed = tree(BANK)
    reply = rename(session, path, anchor, "cost")
    assert changed() == [
        '__all__ = ["cost"]',
        "def cost(amount):",
        "from bank.fees import cost",
        "from bank.fees import cost",
        "from bank.fees import cost as charge",
        'return cost(1), "fee"',
    ]
    assert reply.handle == session.open(path).handle and "bank/account.py: 1 mention" in reply.text


def test_doubtful_uses_are_listed_and_one_more_call_changes_them(session, tree):
    changed = tree(BANK | {"README.md": "Call `close`. The bank is close.\nWe close at six.\n"})
    reply = session.patch("bank/account.py", "Account.close", rename="shut")
    assert changed() == ["account.shut()", "def shut(self):", "def shut(self):", "return self.shut()"]
    left = {part.header: [row.line for row in part.rows] for part in parse_reply(reply.text) if part.rows}
    assert left == {"bank/savings.py: 1 possible use": [12], "README.md: 1 mention": [1]}
    session.patch(re.search(r"(\w+) lists them", reply.text)[1], old_text="close`", new_text="shut`")
    assert "Call `shut`. The bank is close." in changed()


def test_a_rename_goes_with_other_edits_and_an_older_handle(session, tree, work):
    tree(BANK)
    handle = session.open("bank/account.py").handle
    session.patch(handle, "L1", "import os", where="before")
    on_top = {"handle": "bank/savings.py", "old_text": "import Account", "where": "before", "new_text": "import os"}
    reply = session.patch(
        handle, edits=[{"anchor": "close", "rename": "shut"}, {"anchor": "Account", "rename": "Purse"}, on_top]
    )
    assert "def end(account: Purse, other):\n    account.shut()" in (work / "bank/savings.py").read_text()
    assert "13|    other.close()" in reply.text


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"rename": "rate"}, r"taken, at bank/fees\.py:5"),
        ({"rename": "Account"}, "taken"),
        ({"rename": "a-b"}, "not an identifier"),
        ({"rename": ""}, "not an identifier"),
        ({"rename": "class"}, "keyword"),
        ({"rename": "fee"}, "already"),
        ({"rename": "cost", "new_text": "x"}, "no new_text"),
        ({"rename": "cost", "old_text": "amount"}, "present name, fee"),
        ({"rename": "cost", "anchor": "fea"}, "Nearest: fee"),
        ({"rename": "cost", "anchor": "L3"}, "no function, type or variable"),
        ({"rename": "cost", "anchor": "L1-6"}, "2 definitions"),
        ({"rename": "cost", "anchor": ""}, "needs an anchor"),
    ],
)
def test_a_refused_rename_changes_nothing(session, tree, edit, message):
    changed = tree(BANK)
    with pytest.raises(SkimError, match=message):
        session.patch(session.open("bank/fees.py").handle, **{"anchor": "fee", **edit})
    assert not changed()


def test_a_patch_of_an_inherited_name_says_where_it_is(session, tree):
    tree(BANK)
    with pytest.raises(SkimError, match=r"defined in bank/account\.py L9-10"):
        session.patch(session.open("bank/savings.py").handle, "drop", "")


def test_drift_and_an_ignored_file_are_refused(session, tree, write):
    changed = tree(BANK | {".ignore": "made.py\n", "made.py": "def f(): pass\n"})
    handle = session.open("bank/fees.py").handle
    write("bank/fees.py", BANK["bank/fees.py"].replace("100", "50"))
    with pytest.raises(SkimError, match="outside skimfold"):
        session.patch(handle, "fee", rename="cost")
    with pytest.raises(SkimError, match="ignored"):
        rename(session, "made.py", "f", "g")
    assert changed() == ["return amount / 50"]


def test_denied_files_and_files_outside_the_root_are_left_and_the_reply_says_so(tree, state, work):
    changed = tree(BANK | {"main.py": "from bank.fees import fee\n"})
    state.mkdir(exist_ok=True)
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["savings.py"]}}))
    with Session(root=work / "bank") as guarded:
        reply = rename(guarded, "bank/fees.py", "fee", "cost")
    assert "denied" in notes(reply) and "only in" in notes(reply) and "savings" not in reply.text
    assert "from bank.fees import cost as charge" not in changed()
    assert (work / "main.py").read_text() == "from bank.fees import fee\n"


@pytest.mark.parametrize(
    ("files", "anchor", "name", "lines", "note"),
    [
        (
            {"a.ts": "export function fee() {}\n", "b.ts": 'import { fee } from "./a";\nconst é = { fee }; fee();\n'},
            "fee",
            "$cost",
            ["const é = { fee: $cost }; $cost();", "export function $cost() {}", 'import { $cost } from "./a";'],
            "",
        ),
        (
            {"a.js": "class A {\n  drop() {}\n  f() { this.drop(); }\n}\n"},
            "drop",
            "delete",
            ["delete() {}", "f() { this.delete(); }"],
            "",
        ),
        (
            {"a.go": "package a\nfunc Fee() {}\n", "b.go": "package a\nvar f = Fee\n"},
            "Fee",
            "cost",
            ["func cost() {}", "var f = cost"],
            "",
        ),
        (
            {"a.c": "struct fee *fee(void) {\n  return fee();\n}\n"},
            "fee",
            "cost",
            ["struct fee *cost(void) {"],
            "only the definition",
        ),
    ],
)
def test_other_languages(session, tree, files, anchor, name, lines, note):
    changed = tree(files)
    assert note in notes(rename(session, next(iter(files)), anchor, name))
    assert changed() == lines


def test_a_java_class_takes_its_file_along(session, write, work):
    write("Fee.java", "public class Fee {\n  Fee() {}\n}\n")
    session.patch("Fee.java", "Fee", rename="Cost")
    assert {path.name: path.read_text() for path in work.iterdir()} == {
        "Cost.java": "public class Cost {\n  Cost() {}\n}\n"
    }


def test_a_base_that_we_cannot_read_is_named(session, tree):
    tree({"a.ts": 'import { View } from "ui";\nclass Bag extends View {\n  weigh() { return this.weigh(); }\n}\n'})
    assert "extends ui.View, from outside the tree" in notes(rename(session, "a.ts", "weigh", "count"))


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege")
def test_uses_behind_links_are_listed_and_links_out_of_reach_are_named(tree, write, work):
    use = "from bank.fees import fee\n"
    tree({f"app/{name}": text for name, text in BANK.items()} | {"common/job.py": use, "tools/run.py": use})
    (work / "app/job.py").symlink_to("../common/job.py")
    (work / "app/tools").symlink_to("../tools")
    with Session(cwd=work / "app") as inside:
        reply = inside.patch("bank/fees.py", "fee", rename="cost")
        inside.patch(re.search(r"(\w+) lists them", reply.text)[1], "job.py", old_text="t fee", new_text="t cost")
    assert "run.py: 1 possible use" in reply.text and "import cost" in (work / "common/job.py").read_text()
    with Session(cwd=work / "app", root=work / "app") as confined:
        assert re.search("links was not searched.*tools", confined.patch("bank/fees.py", "cost", rename="due").text)


def test_after_a_parse_error_uses_in_other_files_are_still_listed(session, tree):
    broken = "const a = {\nx = y(z)\nexport function fee(x) {\n  return x\n}\n"
    tree({"a.ts": broken, "b.ts": 'import { fee } from "./a"\n'})
    assert "b.ts" in rename(session, "a.ts", "fee", "cost").text


def test_without_resolution_a_taken_name_is_still_refused_and_namesakes_are_listed(session, tree):
    tree({"a.rb": "class A\n  def fee; end\n  def rate; end\nend\n", "b.rb": "class B < A\n  def fee; end\nend\n"})
    with pytest.raises(SkimError, match=r"taken, at a\.rb:3"):
        rename(session, "a.rb", "A.fee", "rate")
    assert "b.rb: 1 possible use" in rename(session, "a.rb", "A.fee", "due?").text


def test_each_file_keeps_its_encoding_and_line_endings(session, write):
    texts = {"utf-16": "def fee(): pass\r\n", "cp1252": "from utf_16 import fee\r\nx = ['Größe für Änderung', fee]\r\n"}
    paths = {codec: write(f"{codec.replace('-', '_')}.py", text.encode(codec)) for codec, text in texts.items()}
    session.patch(session.open("cp1252.py", encoding="latin-1").handle, "fee", rename="cost")
    assert all(paths[codec].read_bytes() == text.replace("fee", "cost").encode(codec) for codec, text in texts.items())


def test_more_doubtful_uses_than_fit_are_all_in_one_handle(session, tree):
    users = {f"user_{number}.py": "def f(thing):\n" + "    thing.close()\n" * 20 for number in range(30)}
    tree(BANK | users)
    reply = rename(session, "bank/account.py", "close", "shut")
    assert tokens.count(reply.text) <= 2000 and "left 601 lines" in reply.text
    assert session.expand(re.search(r"(\w+) lists them", reply.text)[1], "L601").text.endswith("thing.close()\n")
