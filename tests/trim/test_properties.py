import itertools
import re

from hypothesis import given
from hypothesis import strategies as st
from support.trimming import Agent, handle_of, numbered, rows_of, source

from skimfold.core import tokens

_CONVERSATIONS = itertools.count()
_POOL = [*source(24), "", "}", "~ L1-9 as read earlier", "7|x", "\tx\r", "é" * 60]
# Slices of one pool, so that files share runs, repeat them, and differ in single lines.
_TEXTS = st.lists(st.tuples(st.integers(0, 29), st.integers(1, 16)), max_size=4).map(
    lambda slices: [line for start, count in slices for line in _POOL[start : start + count]]
)
_ACTIONS = st.sampled_from(["read"] * 5 + ["edit", "failed edit", "outside change", "cat", "forget"])
_STEPS = st.tuples(_ACTIONS, st.sampled_from(["a.py", "b.py"]), st.integers(0, 30), st.integers(0, 60), _TEXTS)
_NOTE = re.compile(r"^~ L(\d+)-(\d+) as (.*)", re.MULTILINE)


@given(start=_TEXTS, steps=st.lists(_STEPS, min_size=6, max_size=25))
def test_each_line_of_any_read_is_in_the_reply_or_earlier_in_the_conversation(trimmer, session, start, steps):
    agent = Agent(trimmer, "/shop", f"conversation {next(_CONVERSATIONS)}")
    files, earlier = {"a.py": list(_POOL), "b.py": start + _POOL[:12]}, set()
    for action, path, first, count, text in steps:
        lines = files[path]
        if action == "forget":
            trimmer.forget(agent.conversation)
            earlier.clear()
        elif action == "cat":
            earlier.update(agent.run(f"cat {path}", lines).split("\n"))
        elif action != "read":
            part = slice(first, first + count % 4)
            if action != "outside change":
                agent.edit(lines[part], text, path, exit_code=int(action == "failed edit"))
                earlier.update(text)
            lines[part] = lines[part] if action == "failed edit" else text
        elif asked := dict(enumerate(lines[first:][: count or None], first + 1)):
            reply = agent.read(lines, path, first + 1, count or None)
            rows = rows_of(reply)
            noted = [n for low, high, _ in _NOTE.findall(reply) for n in range(int(low), int(high) + 1)]
            assert sorted([*rows, *noted]) == list(asked) and rows.items() <= asked.items()
            assert {asked[number] for number in noted} <= earlier
            assert tokens.count(reply) <= tokens.count(numbered(asked.values(), first + 1))
            if noted:
                expanded = session.expand(handle_of(reply), f"L{first + 1}-", budget=20_000).text
                assert "\n".join(asked.values()) in expanded
            earlier.update(rows.values())


_FRAGMENTS = st.sampled_from(
    [
        *("\n", "\n", "\r\n", "\r", "\t", ":", "-", "--", "12", "src/shop/checkout/cart.py", "C:\\shop\\cart.py", "/"),
        *("@@ -1,2 +1,2 @@\n", "diff --git a/x b/x\n", "+++ b/x\n", "+", " ", "\x1b[31m", "\udc80", "\0", '{"a":"'),
        *("<system-reminder>", "a.py::t PASSED\n" * 5, '","b":"' + "x" * 400, numbered(source(5)), "x/y\n" * 9),
    ]
)
_COMMANDS = st.sampled_from(["pytest", "grep -rn x", "git diff", "cat -n x", "curl x", "ls; grep x; git diff; make"])


@given(st.sampled_from(["read", "shell", "shell", "search", "list"]), _COMMANDS, st.lists(_FRAGMENTS, max_size=40))
def test_any_output_is_shortened_or_left_alone_without_a_fault(trimmer, tool, command, fragments):
    agent, output = Agent(trimmer, "/shop", f"conversation {next(_CONVERSATIONS)}"), "".join(fragments)
    for _ in range(2):
        reply = agent.send(tool=tool, input={"command": command, "path": "x.py"}, output=output)
        assert reply == output or tokens.count(reply) < tokens.count(output)
