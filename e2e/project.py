"""The project that the clients work in."""

import re

FUNCTIONS = 80
LAST_FUNCTION = f"step_{FUNCTIONS - 1}"
BODY_LINE = "    total += 1\n"
FAILURE = "FAILED tests/test_cart.py::test_total - AssertionError: assert 41 == 42"
RUN_LINES = 20_000
PRICES = "".join(f"def price_{n}(amount):\n    return convert(amount, rate={n}) + {n}\n\n" for n in range(60))
# Stands in for a test runner, under a name that the hook knows as one.
_RUNNER = f"""#!/bin/sh
touch ran
[ "$1" = short ] && seq 1 60 | sed 's/.*/tests\\/test_all.py::test_& PASSED/' &&
    echo '{FAILURE}' && echo '1 failed, 60 passed in 1.00s' && exit 3
seq 1 {RUN_LINES - 2} | sed 's/.*/tests\\/test_all.py::test_& PASSED/'
[ "$1" = passing ] && echo '{RUN_LINES - 2} passed in 1.00s' && exit 0
echo '{FAILURE}'
echo '1 failed, {RUN_LINES - 2} passed in 1.00s' >&2
exit 3
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def create_project(work):
    functions = (f"def step_{n}(total):\n{BODY_LINE * 30}    return total + {n}\n\n\n" for n in range(FUNCTIONS))
    write(work / "steps.py", "".join(functions))
    for number in range(30):
        uses = "".join(
            f"    needle({n}, 'a long enough argument, so that the result passes the limit')\n" for n in range(9)
        )
        write(work / "lib" / f"part_{number}.py", f"def use_{number}():\n{uses}")
    write(work.parent / "bin" / "pytest", _RUNNER).chmod(0o755)


def is_whole(read):
    """Whether a read of PRICES has every line, however they are numbered."""
    return all(line in read for line in PRICES.splitlines())


def handle_in(text):
    return re.search(r"\[(h[0-9a-f]{6,}) ", text)[1]


def prompt(text, number=None):
    """A message for Claude Code's input. A `number` gives it an id that a rewind can name."""
    message = {"type": "user", "message": {"role": "user", "content": text}}
    return message | {"uuid": f"00000000-0000-4000-8000-{number:012}"} if number else message
