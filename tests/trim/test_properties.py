import itertools

from hypothesis import given
from hypothesis import strategies as st
from support.trimming import Agent, numbered, source

from skimfold.core import tokens

_CONVERSATIONS = itertools.count()
_FRAGMENTS = st.sampled_from(
    [
        *("\n", "\n", "\r\n", "\r", "\t", ":", "-", "--", "12", "src/shop/checkout/cart.py", "C:\\shop\\cart.py", "/"),
        *("@@ -1,2 +1,2 @@\n", "diff --git a/x b/x\n", "+++ b/x\n", "+", " ", "\x1b[31m", "\udc80", "\0", '{"a":"'),
        *("<system-reminder>", "a.py::t PASSED\n" * 5, '","b":"' + "x" * 400, numbered(source(5)), "x/y\n" * 9),
    ]
)
_COMMANDS = st.sampled_from(["pytest", "grep -rn x", "git diff", "cat -n x", "curl x", "ls; grep x; git diff; make"])


@given(
    st.sampled_from(["read", "edit", "shell", "shell", "search", "list"]), _COMMANDS, st.lists(_FRAGMENTS, max_size=40)
)
def test_any_output_is_shortened_or_left_alone_without_a_fault(trimmer, tool, command, fragments):
    agent, output = Agent(trimmer, "/shop", f"conversation {next(_CONVERSATIONS)}"), "".join(fragments)
    for _ in range(2):
        reply = agent.send(tool=tool, input={"command": command, "path": "x.py"}, output=output)
        assert reply == output or tokens.count(reply) < tokens.count(output)
