"""One fault is one failure, and a run that passed is short."""

import os
import shutil
import subprocess
import sys

import pytest
from support.log_views import name, passes, view
from support.programs import needs

from skimfold.core import tokens

NAMES = [name(number) for number in range(12)]
SHOP = "def tax(net):\n    return net // 5 + 1\n\n\ndef rate(key):\n    return {}[key]\n"


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False).stdout


def assert_three_faults(output, *wanted):
    reply = view(output, failed=True).replace(os.getcwd(), "/shop")  # its length differs between machines
    assert reply.count("~ 11 more failed at the same place") == 2, reply
    assert all(words in reply for words in (*wanted, "cart is not empty")) and tokens.count(reply) < 600, reply


@pytest.mark.parametrize("style", ["long", "short", "native"])
def test_pytest(write, style):
    write("shop.py", SHOP)
    source = "import pytest, shop\n@pytest.mark.parametrize('net', range(12))\n"
    source += "def test_tax(net):\n    assert shop.tax(net) == net // 5\n"
    source += "def test_cart():\n    assert not [1], 'cart is not empty'\n"
    write("test_a.py", source + "".join(f"def test_{each}():\n    assert shop.rate('{each}')\n" for each in NAMES))
    output = run(sys.executable, "-m", "pytest", "--disable-plugin-autoload", f"--tb={style}", "test_a.py")
    assert_three_faults(output, "assert 1 == (0 // 5)", f"KeyError: '{NAMES[0]}'", f"test_{NAMES[1]}", "25 failed")


def test_unittest(write):
    write("shop.py", SHOP)
    source = "import unittest, shop\nclass T(unittest.TestCase):\n  def test_tax(self):\n    for net in range(12):\n"
    source += "      with self.subTest(net=net): self.assertEqual(shop.tax(net), net // 5)\n"
    source += "  def test_cart(self): self.fail('cart is not empty')\n"
    write("test_a.py", source + "".join(f"  def test_{each}(self): shop.rate('{each}')\n" for each in NAMES))
    assert_three_faults(run(sys.executable, "-m", "unittest", "-v", "test_a"), "1 != 0", "KeyError", "line 6")


@needs(shutil.which("node"), "node")
@pytest.mark.parametrize("reporter", ["spec", "tap"])
def test_the_runner_of_node(write, reporter):
    source = "const { it } = require('node:test'), assert = require('assert');\nconst rate = (key) => [][key].value;\n"
    source += "for (let n = 0; n < 12; n++) it(`taxes ${n}`, () => assert.strictEqual(n + 1, n));\n"
    source += "it('cart', () => assert.fail('cart is not empty'));\n"
    write("a.js", source + "".join(f"it('{each}', () => rate('{each}'));\n" for each in NAMES))
    assert_three_faults(run("node", "--test", f"--test-reporter={reporter}", "a.js"), "1 !== 0", "a.js:2:", "fail 25")


def go_case(number, *more):
    return [f"--- FAIL: Test{name(number)} (0.00s)", f"    a_test.go:4: got {name(number)}, want none", *more]


@pytest.mark.parametrize(
    "lines",
    [
        go_case(99, "    a_test.go:9: the cart is locked"),
        go_case(99, "Segmentation fault"),
        ["--- FAIL: TestSilent (0.00s)"],
        [f"--- FAIL: TestSilent/{number} (0.00s)" for number in (3, 3, 3)],
        ["FAIL\tshop/ledger [build failed]"],
    ],
    ids=["a second assertion", "a crash", "no account", "several with none", "no build"],
)
def test_what_differs_is_not_folded_with_the_rest(lines):
    alike = [line for number in range(40) for line in go_case(number)]
    reply = view([*alike[:40], *lines, *alike[40:], "FAIL", "exit status 1"], failed=True)
    assert lines[-1] in reply and "39 more failed at the same place" in reply


def test_verbose_go_prints_a_case_before_its_verdict():
    lines = [line for n in range(40) for line in (f"=== RUN   Test{name(n)}", *go_case(n)[::-1])]
    reply = view([*lines, "=== RUN   TestFine", "    a_test.go:4: a remark", "--- PASS: TestFine", "FAIL"], failed=True)
    assert f"got {name(0)}" in reply and "39 more failed" in reply and "remark" not in reply


def test_failures_that_do_not_fit_are_pointed_to():
    lines = [line for n in range(60) for line in (go_case(n)[0], f"    a_test.go:{n + 1}: got {name(n)}")]
    assert "~ no example of the failures at L" in view(lines, failed=True, budget=400)


def test_the_warnings_of_a_passing_run_are_a_count():
    warnings = [line for n in range(40) for line in (f"warning: `{name(n)}` is unused", f" --> a.rs:{n + 1}:4", "")]
    reply = view([*warnings, *passes(300), "TOTAL 512 31 94%", "300 passed in 2s"], failed=False)
    assert "~ 40 warnings folded, from L1" in reply and "unused" not in reply and "a.rs" not in reply and "94%" in reply
