import errno
import os
import shutil
import subprocess
import sys

import pytest
from support.programs import needs, posix_only, skimfold
from support.samples import notes

from skimfold import Session, SkimError
from skimfold.tools.patch import writing

needs_node = needs(shutil.which("node"), "node")
UTIL = (
    '"""Odds and ends."""\n\nimport functools\nimport math\nimport re\n\nRATE = 0.2\n\n\n'
    'def slug(text):\n    return re.sub(" ", "-", text)\n\n\n'
    "# Rounds up.\n@functools.cache\ndef fee(net):\n    return math.ceil(net * RATE)\n"
)
SHOP = {"shop/__init__.py": "", "shop/util.py": UTIL}
FEE = "# Rounds up.\n@functools.cache\ndef fee(net):\n    return math.ceil(net * RATE)\n"
GO_MOD = {"go.mod": "module example.com/shop\n"}


@pytest.fixture
def files(work):
    return lambda: {p.relative_to(work).as_posix(): p.read_bytes().decode() for p in work.rglob("*") if p.is_file()}


@pytest.fixture
def moved(session, write, files):
    """Writes files, moves something, and gives the files' texts with the reply under the key None."""

    def moved(given, path, anchor, target):
        for name, text in given.items():
            write(name, text)
        try:
            reply = session.patch(path, anchor, move=target)
        except SkimError:
            assert files() == given
            raise
        return files() | {None: reply.text}

    return moved


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def python(code):
    return output(sys.executable, "-B", "-c", code)


def test_a_symbol_takes_its_comments_decorators_and_imports_along(moved):
    now = moved(SHOP | {"shop/cart.py": "from .util import fee, slug\n"}, ".", "fee", "shop/tax.py")
    assert now["shop/tax.py"] == f"import functools\nimport math\n\nfrom .util import RATE\n\n\n{FEE}"
    assert now["shop/util.py"] == UTIL.replace("import functools\nimport math\n", "").removesuffix(f"\n\n{FEE}")
    assert now["shop/cart.py"] == "from .tax import fee\nfrom .util import slug\n"
    assert now[None].splitlines()[1:] == ["~ moved fee to shop/tax.py: 20 lines changed in 3 files"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from shop.util import fee as due  # noqa\n", "from shop.tax import fee as due  # noqa\n"),
        (
            "from shop.util import (\n    fee,\n    slug,\n)\n",
            "from shop.tax import fee\nfrom shop.util import (\n    slug,\n)\n",
        ),
        ("def f():\n    from shop.util import fee\n", "def f():\n    from shop.tax import fee\n"),
        ("from shop import util\n\nutil.fee(1)\n", "from shop import tax\n\ntax.fee(1)\n"),
        ("from shop import util\n\nutil.fee(util.RATE)\n", "from shop import tax, util\n\ntax.fee(util.RATE)\n"),
        ("import shop.util\n\nshop.util.fee(1)\n", "import shop.tax\n\nshop.tax.fee(1)\n"),
        ("import shop.util as u\n\nu.fee(1)\n", "import shop.tax\n\nshop.tax.fee(1)\n"),
        ("from shop import util\n\ntax = util.fee(1)\n", "from shop.tax import fee\n\ntax = fee(1)\n"),
        ("from shop.util import *\n", "from shop.tax import fee\nfrom shop.util import *\n"),
        ('patch("shop.util.fee")\n', 'patch("shop.tax.fee")\n'),
        ("from shop.util import fee\r\nx = 1", "from shop.tax import fee\r\nx = 1"),
        (
            "from shop.util import slug, \\\n    fee\nx = 1\n",
            "from shop.tax import fee\nfrom shop.util import slug\nx = 1\n",
        ),
        ("from other import fee\n", "from other import fee\n"),
    ],
)
def test_each_python_user_is_mended_in_its_own_style(moved, before, after):
    assert moved(SHOP | {"main.py": before}, "shop/util.py", "fee", "shop/tax.py")["main.py"] == after


def test_a_target_that_used_the_symbol_gets_it_before_that_use(moved):
    target = "import math\n\nfrom .util import fee\n\nLEAST = fee(math.pi)\n"
    now = moved(SHOP | {"shop/tax.py": target}, "shop/util.py", "fee", "shop/tax.py")
    head = "import functools\nimport math\n\nfrom .util import RATE\n\n\n"
    assert now["shop/tax.py"] == f"{head}{FEE}\n\nLEAST = fee(math.pi)\n"


def test_a_symbol_goes_before_a_use_in_the_targets_first_statement(moved):
    now = moved({"m.py": "N = 1\n", "n.py": "from m import N\n\nprint(N)\n"}, "m.py", "N", "n.py")
    assert now["n.py"] == "N = 1\n\nprint(N)\n"


def test_a_name_from_a_conditional_import_is_taken_from_the_old_file(moved):
    head = "try:\n    import ujson as json\nexcept ImportError:\n    import json\n"
    now = moved({"m.py": f"{head}\n\ndef f():\n    return json\n"}, "m.py", "f", "n.py")
    assert now["m.py"] == head and now["n.py"].startswith("from m import json\n")


def test_a_name_leaves_a_modules_all_but_not_a_packages_entry(moved):
    given = {"p/__init__.py": "from .a import *\n\n\ndef h(): pass\n", "p/b.py": "z = 1\n"}
    given["p/a.py"] = "from . import b\n\n__all__ = ['f', 'g']\ng = 1\n\n\ndef f(): return b.z\n"
    now = moved(given, "p/a.py", "f", "p/b.py")
    assert (now["p/a.py"], now["p/b.py"]) == ("__all__ = ['g']\ng = 1\n", "z = 1\n\n\ndef f(): return z\n")
    moved({}, "p/__init__.py", "h", "p/b.py")
    assert python("import p; print(p.f(), p.h.__module__)") == "1 p.b\n"


def test_what_is_assigned_to_a_symbol_moves_with_it_and_what_may_change_it_is_listed(moved):
    whole = "export function F() {}\nF.prototype.go = function () {};\n"
    now = moved({"a.js": f"{whole}\nmix(F);\n", "u.js": 'import { F } from "./a.js";\n'}, "a.js", "F", "b.js")
    assert now["b.js"] == whole and "|mix(F);" in now[None]


def test_moved_code_that_asks_for_its_own_folder_is_listed_where_it_is_now(moved):
    reply = moved({"m.py": "x = 1\n\n\ndef here():\n    return __file__\n"}, "m.py", "here", "lib/n.py")[None]
    assert "lib/n.py: 1 possible use]\n2|    return __file__" in reply


def test_a_long_list_of_names_is_wrapped(moved):
    names = [f"a_rather_long_name_{number}" for number in range(4)]
    source = "".join(f"{name} = 1\n" for name in names) + "def f():\n" + "".join(f"    {name}\n" for name in names)
    wrapped = "".join(f"    {name},\n" for name in names)
    assert moved({"m.py": source}, "m.py", "f", "n.py")["n.py"].startswith(f"from m import (\n{wrapped})\n")


def test_an_import_that_another_file_takes_from_this_one_stays(moved):
    now = moved(SHOP | {"main.py": "from shop.util import math\n"}, "shop/util.py", "fee", "shop/tax.py")
    assert "import math" in now["shop/util.py"] and "functools" not in now["shop/util.py"]


def test_an_import_for_the_type_checker_stays_one(moved):
    head = "from __future__ import annotations\n\nfrom typing import TYPE_CHECKING\n\n"
    head += "if TYPE_CHECKING:\n    from a import B\n"
    now = moved({"m.py": f"{head}\n\ndef f(b: B):\n    pass\n"}, "m.py", "f", "n.py")
    assert now["n.py"] == f"{head}\n\ndef f(b: B):\n    pass\n"
    assert now["m.py"] == "from __future__ import annotations\n"


def test_a_cycle_is_avoided_by_importing_inside_the_function(moved):
    given = SHOP | {"shop/util.py": f"{UTIL}\n\ndef gross(net):\n    return net + fee(net)\n"}
    assert "to avoid a cycle" in moved(given, "shop/util.py", "fee", "shop/tax.py")[None]
    for first in ("util", "tax"):
        assert python(f"import shop.{first}, shop.util; print(shop.util.gross(10))") == "12\n"


def test_what_a_cycle_needs_goes_along_unless_other_files_use_it(session, write, files, work):
    classes = "class A:\n    pass\n\n\nclass B(A):\n    pass\n\n\nclass C(B):\n    pass\n"
    write("m.py", classes)
    assert "A moved too, to avoid an import cycle" in session.patch("m.py", "B", move="n.py").text
    unasked = files()
    (work / "n.py").unlink()
    write("m.py", classes)
    write("u.py", "from m import A\n")
    with pytest.raises(SkimError, match=r"import cycle.*It works if you move A too"):
        session.patch("m.py", "B", move="n.py")
    session.patch("m.py", edits=[{"anchor": name, "move": "n.py"} for name in "BA"])
    assert files() == unasked | {"u.py": "from n import A\n"}
    assert unasked == {
        "m.py": "from n import B\n\n\nclass C(B):\n    pass\n",
        "n.py": "class A:\n    pass\n\n\nclass B(A):\n    pass\n",
    }


def test_what_a_decorator_registers_is_still_loaded(moved):
    given = {"app.py": "class App:\n    def route(self, f):\n        print(f.__name__)\n\n\napp = App()\n"}
    given["views.py"] = "from app import app\n\n\n@app.route\ndef home():\n    pass\n"
    moved(given, "views.py", "home", "pages.py")
    assert python("import views") == "home\n"


@pytest.mark.parametrize(
    ("given", "anchor", "target", "cause"),
    [
        ({"m.py": "class A:\n    def f(self): pass\n"}, "A.f", "n.py", "top-level"),
        ({"m.py": "def f(): pass\n"}, "L1", "n.py", "not lines"),
        ({"m.py": "def f(): pass\n"}, "f", "n.js", "one language"),
        ({"m.py": "def f(): pass\n"}, "f", "m.py", "already"),
        ({"m.py": "def f(): pass\n"}, "f", "../n.py", "outside"),
        ({"m.py": "def f(): pass\nf()\n"}, "f", "my-new.py", "cannot be imported"),
        ({"m.py": "def f(): pass\n", "n.py": "f = 1\n"}, "f", "n.py", "f means something else"),
        ({"m.py": "def f(): open()\n", "n.py": "def open(): pass\n"}, "f", "n.py", "open means something else"),
        ({"m.py": "n = 0\ndef f():\n    global n\n    n += 1\n"}, "f", "n.py", "n is assigned"),
        ({"m.py": "ON = 0\ndef f(): return ON\n", "u.py": "import m\nm.ON = 1\n"}, "f", "n.py", "assigned at u.py:2"),
        ({"m.py": "if x:\n    def f(): pass\n"}, "f", "n.py", "part of the statement"),
        ({"m.py": "f = g = 1\n"}, "f", "n.py", "g is defined both"),
        ({"m.py": "@fixture\ndef db(): pass\ndef test(db): pass\n"}, "test", "n.py", "the fixture db"),
        ({"p/m.py": "def f(): pass\n", "p/__init__.py": ""}, "f", "p/m/f.py", "by the same name"),
        ({"m.py": "def f(): pass\n"}, "f", "json.py", "standard module"),
        ({"m.py": "def f(): pass\n", "m.pyi": "def f(): ...\n"}, "f", "n.py", "stub"),
        ({"m.py": "", "n.py": "x = 1\n"}, None, "n.py", "exists already"),
        ({"m.js": "function f() {}\n"}, "f", "n.js", "global"),
        ({"m.js": "export let n = 0;\nexport function f() { n++; }\n"}, "f", "n.js", "n is assigned"),
        ({"m.js": "function f() { return exports.g; }\nmodule.exports = { f };\n"}, "f", "n.js", "uses exports.g"),
        ({"m.py": "p = P()\np.add()\nargs = p.parse()\ndef f(): return args\nf()\n"}, "f", "n.py", "run again"),
        (
            {"m.js": "export class A {}\nclass B extends A {}\nexport class C extends B {}\n"},
            "B",
            "n.js",
            "import cycle",
        ),
        ({"m.go": "package p\nfunc f() {}\n"}, "f", "f_test.go", "same conditions"),
        ({"m.go": "package p\nfunc f() {}\nfunc G() { f() }\nvar V = f\n", **GO_MOD}, "G", "q/q.go", "private: f"),
        ({"m.go": "package p\nfunc F() { G() }\nfunc G() { F() }\n", **GO_MOD}, "G", "q/q.go", "cycle.*Move F too"),
        (
            {"a/A.java": "package a;\nclass A {}\n", "a/B.java": "package a;\nclass B { A a; }\n"},
            None,
            "b/",
            "private: A",
        ),
        ({"a/A.java": "package a;\nclass A {}\n"}, None, "a/B.java", "named for its class"),
        ({"m.js": "const f = 1;\nexports.f = f;\n", "n.js": "module.exports = [];\n"}, "f", "n.js", "one value"),
        ({"p/__init__.py": "", "p/a.py": ""}, None, "q/", "Move the folder"),
        ({"m.js": "'use client'\nexport const f = 1\n", "n.js": "export {}\n"}, "f", "n.js", "use client"),
        ({"m.ts": "declare const D: 1\nexport const f = D\nexport const g = D\n"}, "f", "n.ts", "D may not exist"),
        (dict.fromkeys(["m_linux.go", "m_js.go"], "package p\nvar V int\n") | GO_MOD, None, "q/", "other builds"),
        (
            {"m.py": "import os\ndef f(): return os\n", "n.py": "import os\ndel os\n"},
            "f",
            "n.py",
            "deletes the name os",
        ),
        ({"m.rs": "fn f() {}\n"}, None, "n.rs", "Python, JavaScript"),
    ],
)
def test_what_would_break_is_refused_by_name(moved, given, anchor, target, cause):
    with pytest.raises(SkimError, match=cause):
        moved(given, next(iter(given)), anchor, target)


@pytest.mark.parametrize(
    ("before", "after"),
    [("['g']", "['g', 'f']"), ("()", "('f',)"), ("[\n    'g',  # first\n]", "[\n    'g',\n    'f',  # first\n]")],
)
def test_a_name_joins_the_targets_all(moved, before, after):
    given = {"m.py": "__all__ = ['f']\nf = 1\n", "n.py": f"__all__ = {before}\n"}
    assert moved(given, "m.py", "f", "n.py")["n.py"] == f"__all__ = {after}\n\nf = 1\n"


def test_a_script_is_not_run_twice_for_what_moved_code_needs_of_it(moved):
    now = moved({"main.py": "N = 2\n\n\ndef f():\n    return N\n\n\nprint(f(), N)\n"}, "main.py", "f", "n.py")
    assert "N moved too" in now[None] and output(sys.executable, "-B", "main.py") == "2 2\n"


def test_moved_code_takes_up_the_targets_logger_and_a_value_keeps_its_docstring(moved):
    head, body = "import logging\n\nlog = logging.getLogger(__name__)\n", 'A = log.name\n"""Its name."""\n'
    now = moved({"m.py": f"{head}\n{body}", "n.py": head}, "m.py", "A", "n.py")
    assert (now["m.py"], now["n.py"]) == (head, f"{head}\n{body}")


@pytest.mark.parametrize(
    ("given", "anchor", "told"),
    [
        ({"u.py": "m = import_module('m')\n"}, "H", "|m = import_module('m')"),
        ({"u.py": "m = import_module('m')\n"}, None, "|m = import_module('m')"),
        ({"setup.cfg": "run = 'm:main'\n"}, None, "|run = 'm:main'"),
        ({"m.py": "H = []\nfor n in 'ab':\n    H.append(n)\n", "u.py": "from m import H\n"}, "H", "|for n in"),
        ({"u.py": "import m\ndef size(of): return len(of.H)\nsize(m)\n"}, "H", "|size(m)"),
        ({"m.py": "H = App()\n@H.route\ndef f(): pass\n", "u.py": "from m import H\n"}, "H", "|@H.route"),
        ({"u.py": "import m\nfor n in ['H']: getattr(m, n)\n"}, "H", "|for n in"),
        ({"n.py": "main()\n", "u.py": "from m import H\n"}, "H", "|main()"),
        ({"m.py": "set_up()\nH = []\n", "u.py": "from m import H\n"}, "H", "|set_up()"),
        ({"m.py": "def add(f): pass\n@add\ndef f(): pass\n", "n.py": "x = 1\n"}, "f", "nothing imports n.py"),
    ],
)
def test_what_a_move_may_break_as_the_program_runs_is_told(moved, given, anchor, told):
    assert told in moved({"m.py": "H = []\n"} | given, "m.py", anchor, "n.py")[None]


@needs_node
@pytest.mark.parametrize(
    ("path", "user"),
    [
        ("a.js", 'module.exports = { ...require("./a") };\n'),
        ("a.js", 'const a = require("./a");\nmodule.exports = a;\n'),
        ("a.js", 'const a = require("./a");\nmodule.exports = { a: 0, require, one: a.one };\n'),
        ("a.js", 'exports.one = require("./a").one;\n'),
        ("a/index.js", 'const { one } = require("./a");\nmodule.exports = { one };\n'),
        ("a.mjs", 'import * as a from "./a.mjs";\nexport const one = a["one"];\n'),
        ("a.mjs", 'export const { one } = await import("./a.mjs");\n'),
    ],
)
def test_what_moved_is_still_reached_through_a_module_object(moved, path, user):
    ending = os.path.splitext(path)[1]
    offer = "export { one };" if ending == ".mjs" else "module.exports = { one };"
    now = moved({path: f"const one = 1;\n\n{offer}\n", f"u{ending}": user}, path, "one", f"b{ending}")
    assert "one = 1" in now[f"b{ending}"] and "one = 1" not in now[path]
    assert output("node", "-e", f"import('./u{ending}').then(u => console.log((u.default ?? u).one))") == "1\n"


@needs_node
@pytest.mark.parametrize("source", ["module.exports = { f };", "exports.f = f;"])
@pytest.mark.parametrize(
    "target", ["const g = 2;\nmodule.exports = { g };", "module.exports = { g: 2 - 0 };", "exports.g = 2;"]
)
def test_a_commonjs_target_keeps_its_own_exports(moved, source, target):
    user = 'const { f } = require("./a");\nconsole.log(f + require("./b").g);\n'
    moved({"a.js": f"const f = 1;\n{source}\n", "b.js": f"{target}\n", "u.js": user}, "a.js", "f", "b.js")
    assert output("node", "u.js") == "3\n"


@pytest.mark.parametrize(
    ("head", "left", "taken"),
    [
        ('var x = require("x"),\n  y = require("y");\n', 'var y = require("y");\n', 'const x = require("x");\n'),
        ('var y = 1,\n  x = require("x");\n', "var y = 1;\n", 'const x = require("x");\n'),
        ('const x = require("x").z;\nlet y;\n', "let y;\n", 'const x = require("x").z;\n'),
        (
            'import x from "x" with { type: "json" };\nlet y;\n',
            "let y;\n",
            'import x from "x" with { type: "json" };\n',
        ),
    ],
)
def test_each_form_of_a_scripts_import_travels(moved, head, left, taken):
    now = moved({"a.js": f"{head}\nconst f = x;\n"}, "a.js", "f", "b.js")
    assert now["a.js"].startswith(left) and now["b.js"] == f"{taken}\nconst f = x;\n"


def test_a_function_that_is_assigned_to_exports_moves(moved):
    given = {"a.js": "exports.f = () => 1;\nexports.g = () => 2;\n", "u.js": 'const { f } = require("./a");\n'}
    now = moved(given, "a.js", "f", "b.js")
    assert (now["b.js"], now["u.js"]) == ("exports.f = () => 1;\n", 'const { f } = require("./b");\n')


def test_a_target_that_passed_a_name_on_exports_it_once(moved):
    given = {"a.js": "export const f = 1;\n", "b.js": 'import { f } from "./a.js";\nexport { f };\n'}
    assert moved(given, "a.js", "f", "b.js")["b.js"] == "export const f = 1;\n"


def test_a_java_class_moves_as_its_file(moved):
    assert moved({"a/A.java": "package a;\nclass A {}\n"}, ".", "A", "b/")["b/A.java"] == "package b;\nclass A {}\n"


def test_a_deleted_python_symbol_takes_its_comment_but_no_banner(session, write, files):
    write("m.py", "# --- Fees ---\n# Rounds up.\ndef f(): pass\ndef g(): pass\n")
    session.patch(session.open("m.py").handle, "f", new_text="")
    assert files()["m.py"] == "# --- Fees ---\ndef g(): pass\n"


def test_a_python_file_moves_to_a_new_package(moved):
    given = SHOP | {
        "shop/cart.py": "from . import util\nfrom .util import slug\n\nFEE = util.fee(10)\n",
        "shop/__init__.py": "from . import cart\n",
        "main.py": "import shop\nfrom shop import cart as basket\nfrom shop.cart import FEE\n\nprint(shop.cart.FEE)\n",
        "README.md": "See shop/cart.py.\n",
    }
    now = moved(given, "shop/cart.py", None, "shop/sales/order.py")
    assert "shop/cart.py" not in now and now["shop/sales/__init__.py"] == ""
    assert now["shop/sales/order.py"].startswith("from .. import util\nfrom ..util import slug\n")
    assert now["shop/__init__.py"] == "from .sales import order as cart\n"
    assert "1|See shop/cart.py." in now[None] and python("import main") == "2\n"


def test_an_import_of_a_moved_module_stays_in_its_block(moved):
    user = "if TYPE_CHECKING:\n    from shop import util\n\n\ndef f(a: util.A, b: util.B): pass\n"
    assert moved(SHOP | {"main.py": user}, "shop/util.py", None, "shop/odds.py")["main.py"] == user.replace(
        "util", "odds"
    )


@needs_node
def test_a_script_symbol_is_exported_and_passed_on_as_before(moved):
    given = {
        "lib/a.mjs": "import {sep} from 'node:path'\n\nconst TWO = 2\nexport const FOUR = TWO * 2\n\n/** Doubles. */\n"
        "export const twice = n => sep + TWO * n\n",
        "lib/all.mjs": "export * from './a.mjs'\n",
        "main.mjs": 'import * as a from "./lib/a.mjs";\nimport { twice as t } from "./lib/all.mjs";\n\n'
        "console.log(a.twice(1) === t(1));\n",
    }
    now = moved(given, "lib/a.mjs", "twice", "lib/math/sums.mjs")
    assert now["lib/a.mjs"] == "export const TWO = 2\nexport const FOUR = TWO * 2\n"
    assert "newly exported: TWO from lib/a.mjs" in now[None]
    assert now["lib/math/sums.mjs"].startswith("import {sep} from 'node:path'\nimport {TWO} from '../a.mjs'\n\n/**")
    assert 'import * as sums from "./lib/math/sums.mjs";' in now["main.mjs"] and "a.mjs" not in now["main.mjs"]
    assert output("node", "main.mjs") == "true\n"


@needs_node
def test_commonjs_symbols_move_with_their_entry_in_the_exports(moved):
    given = {
        "a.js": '"use strict";\n\nconst os = require("os");\n\nfunction one() { return os.EOL; }\n\n'
        "function two() { return one(); }\n\nmodule.exports = { one, two };\n",
        "main.js": 'const { one, two } = require("./a");\n\nconsole.log(one() === two());\n',
    }
    now = moved(given, "a.js", "one", "b.js")
    assert now["b.js"].startswith('"use strict";\n\nconst os') and now["b.js"].endswith("module.exports = { one };\n")
    assert output("node", "main.js") == "true\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('import type { Id } from "@/util";\n', 'import type { Id } from "@/types/id";\n'),
        (
            'import make, { type Id } from "./util.js";\n',
            'import { type Id } from "./types/id.js";\nimport make from "./util.js";\n',
        ),
        ("export * from './util'\n", "export type { Id } from './types/id'\nexport * from './util'\n"),
    ],
)
def test_typescript_keeps_its_aliases_endings_and_type_imports(moved, before, after):
    given = {"tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}', "src/main.ts": before}
    given["src/util.ts"] = "export type Id = string;\n\nexport default function make() {}\n"
    assert moved(given, "src/util.ts", "Id", "src/types/id.ts")["src/main.ts"] == after


@pytest.mark.parametrize("settings", ['{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}', "{}"])
@pytest.mark.parametrize(("target", "spelled"), [("src/ui/deep/a.ts", "@/ui/deep/a"), ("lib/a.ts", "../lib/a")])
def test_an_alias_stands_for_one_folder(moved, settings, target, spelled):
    given = {"tsconfig.json": settings, "src/ui/a.ts": "export {}\n", "src/main.ts": "import '@/ui/a'\n"}
    assert moved(given, "src/ui/a.ts", None, target)["src/main.ts"] == f"import '{spelled}'\n"


def test_a_script_file_moves_with_every_form_that_names_it(moved):
    user = 'import a from "./a";\nconst b = () => import("./a");\njest.mock("./a");\nnew URL("./a.js", here);\n'
    given = {"a.js": 'import "./a.css";\nexport default __dirname;\n', "main.js": user}
    given["App.vue"] = '<script>\nimport a from "./a.js";\n</script>\n'
    now = moved(given, "a.js", None, "lib/")
    assert now["main.js"] == user.replace("./a", "./lib/a") and '"./lib/a.js"' in now["App.vue"]
    assert now["lib/a.js"].startswith('import "../a.css"') and "2|export default __dirname" in now[None]


def test_a_script_beside_a_folder_of_its_name_is_not_taken_for_that_folder(moved):
    given = {"utils.ts": "export const a = 1\n", "utils/b.ts": "import { a } from '../utils'\n"}
    assert moved(given, "utils/b.ts", None, "utils/deep/")["utils/deep/b.ts"] == "import { a } from '../../utils'\n"


def test_a_go_type_takes_its_methods_and_the_files_header(moved):
    head, body = "// Copyright us.\n\n//go:build unix\n\npackage p\n\n", "type T string\n\n"
    method = "func (t T) Up() string { return strings.ToUpper(string(t)) }\n"
    given = {"a.go": f'{head}import (\n\t"fmt"\n\t"strings"\n)\n\n{body}var p = fmt.Sprint\n\n{method}'}
    now = moved(given, "a.go", "T", "t.go")
    assert now["a.go"] == f'{head}import (\n\t"fmt"\n)\n\nvar p = fmt.Sprint\n'
    assert now["t.go"] == f'{head}import "strings"\n\n{body}{method}'


@pytest.mark.parametrize(
    ("group", "taken"),
    [
        ("var (\n\t// A is first.\n\tA  = 1\n\tBc = 2\n)\n", "// A is first.\nvar A = 1\n"),
        ("// Kinds.\nconst (\n\tA = iota\n\tB\n)\n", "// Kinds.\nconst (\n\tA = iota\n\tB\n)\n"),
    ],
)
def test_a_go_value_leaves_its_group_unless_that_is_a_series(moved, group, taken):
    assert moved({"a.go": f"package p\n\n{group}"}, "a.go", "A", "b.go")["b.go"] == f"package p\n\n{taken}"


def test_go_names_are_qualified_across_packages(moved):
    given = GO_MOD | {
        "cart/cart.go": "package cart\n\nfunc Fee() int { return 1 }\n\nfunc Sum() int { return Fee() }\n",
        "main.go": 'package main\n\nimport "example.com/shop/cart"\n\nfunc main() { cart.Fee() }\n',
    }
    now = moved(given, "cart/cart.go", "Fee", "tax/fee.go")
    assert now["tax/fee.go"] == "package tax\n\nfunc Fee() int { return 1 }\n"
    assert (
        now["cart/cart.go"] == 'package cart\n\nimport "example.com/shop/tax"\n\nfunc Sum() int { return tax.Fee() }\n'
    )
    assert now["main.go"] == 'package main\n\nimport (\n\t"example.com/shop/tax"\n)\n\nfunc main() { tax.Fee() }\n'


def test_a_java_file_changes_its_package_and_gains_imports_on_both_sides(moved):
    given = {
        "src/a/Fee.java": "package a;\n\npublic class Fee {\n  public static Rate of() { return null; }\n}\n",
        "src/a/Rate.java": "package a;\n\npublic class Rate {\n  Fee fee;\n}\n",
        "src/b/Till.java": "package b;\n\nimport a.Fee;\n\nclass Till extends Fee {}\n",
        "src/c/Main.java": "package c;\n\nimport static a.Fee.of;\n\nclass Main {}\n",
    }
    now = moved(given, "src/a/Fee.java", None, "src/b")
    assert now["src/b/Fee.java"].startswith("package b;\n\nimport a.Rate;\n\npublic")
    assert now["src/a/Rate.java"].startswith("package a;\n\nimport b.Fee;\n\npublic")
    assert "import" not in now["src/b/Till.java"] and "static b.Fee.of" in now["src/c/Main.java"]


@pytest.fixture
def shop(write, files):
    for name, text in (SHOP | {"main.py": "from shop.util import fee\n"}).items():
        write(name, text)
    return files()


@posix_only
def test_a_moved_file_keeps_its_mode_and_a_new_one_is_not_executable(shop, work):
    (work / "shop/util.py").chmod(0o750)
    assert skimfold("patch", "shop/util.py", "--move", "shop/odds.py").returncode == 0
    assert skimfold("patch", ".", "fee", "--move", "shop/tax.py").returncode == 0
    assert [(work / "shop" / name).stat().st_mode & 0o777 for name in ("odds.py", "tax.py")] == [0o750, 0o640]


def test_a_failed_move_leaves_no_new_file_or_folder(session, shop, files, work, monkeypatch):
    def rename_over(source, target):
        if target.name == "main.py":
            raise OSError(errno.EBUSY, "Busy")
        os.replace(source, target)

    monkeypatch.setattr(writing, "rename_over", rename_over)
    with pytest.raises(SkimError, match=r"Cannot write main\.py.*put back"):
        session.patch("shop/util.py", move="shop/deep/odds.py")
    assert files() == shop and not (work / "shop/deep").exists()


def test_after_a_kill_the_old_file_is_still_there_and_the_next_call_says_so(session, shop, files):
    script = (
        "import os, skimfold\nfrom skimfold.tools.patch import writing\n"
        "writing.rename_over = lambda *paths: (os.replace(*paths), os._exit(9))\n"
        "skimfold.Session().patch('shop/util.py', move='shop/odds.py')"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    told = notes(session.open("main.py"))
    assert "Patched: shop/odds.py." in told and "shop/util.py (meant to be removed)" in told
    assert files() == shop | {"shop/odds.py": UTIL}


def test_a_denied_path_is_no_target_and_a_denied_user_is_announced(shop, files, state):
    state.mkdir(exist_ok=True)
    (state / "config.json").write_text('{"paths": {"deny": ["main.py", "private/**"]}}')
    with Session() as guarded:
        with pytest.raises(SkimError, match="denied"):
            guarded.patch("shop/util.py", "fee", move="private/tax.py")
        assert "1 file denied" in notes(guarded.patch("shop/util.py", "fee", move="shop/tax.py"))
    assert files()["main.py"] == shop["main.py"]


def test_a_move_shares_its_call_with_no_other_edit(session, shop):
    with pytest.raises(SkimError, match="cannot share"):
        session.patch("shop/util.py", edits=[{"anchor": "fee", "move": "a.py"}, {"anchor": "slug", "rename": "b"}])


def test_a_python_package_moves_with_its_other_files(moved, work):
    given = SHOP | {
        "shop/__init__.py": "from . import util\n\nV = 1\n",
        "shop/sub/__init__.py": "from ..util import RATE\nfrom shop import V\n",
        "shop/rates.json": "{}",
        "main.py": "import shop.util\nfrom shop import sub, V\n\nprint(shop.V, shop.util.RATE, sub.RATE, V)\n",
        "setup.cfg": "packages = shop\n",
    }
    now = moved(given, "shop", None, "store")
    assert python("import main") == "1 0.2 0.2 1\n" and "shop" not in now["main.py"]
    assert now["store/rates.json"] == "{}" and not (work / "shop").exists() and "|packages = shop" in now[None]


def test_a_folder_of_scripts_moves_into_another(moved):
    given = {"ui/index.ts": 'import "./a.css";\nimport "../lib/b";\n', "ui/a.css": "a {}\n", "lib/b.ts": "export {};\n"}
    now = moved(given | {"main.ts": 'import "./ui";\nimport "./ui/a.css";\n'}, "ui", None, "lib")
    assert now["lib/ui/index.ts"] == 'import "./a.css";\nimport "../b";\n'
    assert now["main.ts"] == 'import "./lib/ui";\nimport "./lib/ui/a.css";\n'


@pytest.mark.parametrize(
    ("alias", "use", "target", "now_used"),
    [("", "a.F", "internal/b", "b.F"), ("", "a.F", "lib/a", "a.F"), ("z ", "z.F", "b", "z.F"), ("_ ", "1", "b", "1")],
)
def test_a_go_package_moves_as_a_folder(moved, alias, use, target, now_used):
    user = 'package main\n\nimport (\n\t{}"example.com/shop/{}"\n)\n\nvar _ = {}\n'.format
    given = GO_MOD | {"a/a.go": "package a\n\nvar F = g\n", "a/g.go": "package a\n\nvar g = 1\n", "a/x.txt": "x"}
    now = moved(given | {"main.go": user(alias, "a", use)}, "a", None, target)
    assert now[f"{target}/a.go"] == f"package {target[-1]}\n\nvar F = g\n" and now[f"{target}/x.txt"] == "x"
    assert now["main.go"] == user(alias, target, now_used)


def test_go_code_cannot_leave_the_reach_of_an_internal_package(moved):
    given = GO_MOD | {"a/internal/x/x.go": "package x\n\nvar X = 1\n"}
    given["a/a.go"] = 'package a\n\nimport "example.com/shop/a/internal/x"\n\nvar F = x.X\n'
    with pytest.raises(SkimError, match="internal package"):
        moved(given, "a/a.go", "F", "b/b.go")


@pytest.mark.parametrize(("other", "target"), [("p/b.png", "q"), ("p/b.go", "q"), ("p/b.py", "p/q")])
def test_a_folder_that_cannot_move_whole_is_refused(moved, other, target):
    with pytest.raises(SkimError, match="a move for each file"):
        moved({"p/a.py": "x = 1\n", other: "\0" if "png" in other else "\n"}, "p", None, target)


@pytest.mark.parametrize(
    ("path", "text", "left"),
    [
        ("m.py", "_a = 1\n_b = _a\n_c = 2\nd = _c\nf = _b + _c\n", "_c = 2\nd = _c\n"),
        ("m.ts", "type A = 1;\nlet n = 0;\nexport const f = (a: A) => n++;\n", "export {};\n"),
    ],
)
def test_private_helpers_that_nothing_else_uses_go_along(moved, path, text, left):
    now = moved({path: text}, path, "f", path.replace("m", "n"))
    assert now[path] == left and "moved too, as nothing else needs that" in now[None]


def test_a_go_type_takes_all_its_methods_and_helpers_to_another_package(moved):
    given = GO_MOD | {"a.go": "package p\n\ntype T int\n\nvar V T\n"}
    given["b.go"] = 'package p\n\nimport "fmt"\n\nfunc (t T) Say() { say() }\n\nfunc say() { fmt.Println() }\n'
    now = moved(given, "a.go", "T", "q/q.go")
    assert now["q/q.go"] == given["b.go"].replace("package p", "package q").replace("func (", "type T int\n\nfunc (")
    assert now["b.go"] == "package p\n" and "var V q.T" in now["a.go"]


def test_a_go_group_is_aligned_again(moved):
    now = moved({"a.go": "package p\n\nvar (\n\tA    = 1\n\tBc   = 2\n\tLong = 3\n)\n"}, "a.go", "Long", "b.go")
    assert now["a.go"] == "package p\n\nvar (\n\tA  = 1\n\tBc = 2\n)\n"


@pytest.mark.parametrize("rest", ['g = "{f}".format(**globals())\n', 'g = 2\nnames = ["f", "g"]\n'])
def test_a_name_that_is_looked_up_by_a_string_stays_in_reach(moved, rest):
    assert moved({"m.py": f"f = 1\n{rest}"}, "m.py", "f", "n.py")["m.py"] == f"from n import f\n\n{rest}"


def test_a_functions_own_import_is_not_taken_for_the_files(moved):
    rest = "def g():\n    import os\n\n    return os\n"
    assert moved({"m.py": f"{rest}\n\nimport os\n\nf = os\n"}, "m.py", "f", "n.py")["m.py"] == rest


def test_a_name_from_a_star_is_imported_by_name(moved):
    now = moved({"a.py": "A = 1\n", "m.py": "from a import *\n\nf = A\n"}, "m.py", "f", "n.py")
    assert now["n.py"] == "from a import A\n\nf = A\n"


def test_an_import_in_generated_code_follows_a_file(moved):
    user = 'code = "from shop.util import " + name\n'
    assert moved(SHOP | {"u.py": user}, "shop/util.py", None, "shop/odds.py")["u.py"] == user.replace("util", "odds")


@needs_node
@pytest.mark.parametrize(
    "source", ["export default function f() { return 1; }", "const f = () => 1;\nexport default f;"]
)
def test_a_second_default_export_becomes_a_named_one(moved, source):
    user = 'import one from "./a.mjs";\nimport two from "./b.mjs";\nconsole.log(one() + two);\n'
    moved({"a.mjs": f"{source}\n", "b.mjs": "export default 2;\n", "u.mjs": user}, "a.mjs", "f", "b.mjs")
    assert output("node", "u.mjs") == "3\n"


def test_an_entry_of_package_json_keeps_offering_a_name(moved):
    given = {"package.json": '{"exports": {"./a": "./dist/a.js"}}', "src/a.ts": "export const f = 1;\n"}
    assert moved(given, "src/a.ts", "f", "src/b.ts")["src/a.ts"] == 'export { f } from "./b";\n'


@pytest.mark.parametrize("anchor", ["f", None])
def test_an_import_by_an_unknown_alias_is_listed(moved, anchor):
    given = {"lib/a.js": "export const f = 1;\n", "u.js": 'import { f } from "%own/a";\n'}
    assert "u.js: 1 possible use" in moved(given, "lib/a.js", anchor, "lib/b.js")[None]


@pytest.mark.parametrize(("alias", "now"), [("#lib/a.js", "#lib/b.js"), ("$lib/a", "$lib/b"), ("#a", "./lib/b")])
def test_the_aliases_of_node_and_sveltekit_are_followed(moved, alias, now):
    given = {"package.json": '{"imports": {"#lib/*": "./lib/*", "#a": {"node": "./lib/a.js"}}}'}
    given |= {"lib/a.js": "export const f = 1;\n", "u.js": f'import {{ f }} from "{alias}";\n'}
    assert f'"{now}' in moved(given, "lib/a.js", "f", "lib/b.js")["u.js"]


@pytest.mark.parametrize(
    "user", ["/** @type {import('./a').F} */\n", "export {}\ndeclare module './a' { interface F {} }\n"]
)
def test_a_type_that_is_named_outside_an_import_is_still_offered(moved, user):
    assert "{ F } from" in moved({"a.ts": "export interface F {}\n", "u.ts": user}, "a.ts", "F", "b.ts")["a.ts"]


def test_the_types_in_a_comment_move_with_it(moved):
    code = "/** @param {T|import('./t.js').U} x */\nexport function f(x) {}\n"
    now = moved({"a.js": f"import {{ T }} from './t.js'\n\n{code}", "t.js": ""}, "a.js", "f", "d/b.js")
    assert now["d/b.js"] == f"import {{ T }} from '../t.js'\n\n{code.replace('./', '../')}"


def test_a_default_export_that_nothing_imports_is_still_offered(moved):
    now = moved({"page.js": "export default function Page() {}\n"}, "page.js", "Page", "ui.js")
    assert now["page.js"] == 'export { default } from "./ui.js";\n'


@pytest.mark.parametrize(
    ("before", "after"), [("('f', 'g')", "('g',)"), ("'g', 'f'", "'g',"), ("(\n 'f',\n 'g',\n)", "(\n 'g',\n)")]
)
def test_a_tuple_of_one_name_stays_a_tuple(moved, before, after):
    assert moved({"m.py": f"__all__ = {before}\nf = 1\n"}, "m.py", "f", "n.py")["m.py"] == f"__all__ = {after}\n"


def test_a_default_export_of_a_name_is_not_hoisted_in_a_cycle(moved):
    given = {"a.js": 'import { s } from "./s.js";\nexport const f = () => s;\n'}
    given |= {"s.js": 'import T from "./t.js";\nexport const s = T;\n', "t.js": "function T() {}\nexport default T;\n"}
    with pytest.raises(SkimError, match="import cycle"):
        moved(given, "a.js", "f", "t.js")


def test_a_name_that_is_looked_up_is_not_put_off_to_avoid_a_cycle(moved):
    moved({"m.py": 'K = 1\nnames = ["f", "K"]\n\n\ndef f():\n    return K\n'}, "m.py", "f", "n.py")
    assert python("import n, m; print(m.f())") == "1\n"


def test_a_keyword_needs_no_import(moved):
    code = "class A(metaclass=type):\n    pass\n"
    assert moved({"m.py": f"from os import *\n\n\n{code}"}, "m.py", "A", "n.py")["n.py"] == code


def test_the_old_place_in_a_pattern_is_listed(moved):
    assert "u.py: 1 mention" in moved(SHOP | {"u.py": 'x = r"shop\\.util"\n'}, "shop/util.py", None, "shop/o.py")[None]


def test_an_import_by_require_keeps_its_form(moved):
    code = 'import fs = require("fs");\n\nexport const f = () => fs;\n'
    assert moved({"m.ts": code}, "m.ts", "f", "n.ts")["n.ts"] == code


def test_a_path_between_packages_is_refused_unless_the_file_has_one(moved):
    given = {"a/package.json": "{}\n", "b/package.json": "{}\n", "b/k.ts": "export const k = 1;\n"}
    given |= {"a/m.ts": "export const f = 1;\n", "a/u.ts": 'import { f } from "./m";\nexport const g = f;\n'}
    with pytest.raises(SkimError, match="path into the package b/"):
        moved(given, "a/m.ts", "f", "b/n.ts")
    given["a/u.ts"] = 'import { k } from "../b/k";\n' + given["a/u.ts"]
    assert 'from "../b/n"' in moved(given, "a/m.ts", "f", "b/n.ts")["a/u.ts"]
