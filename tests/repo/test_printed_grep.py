import contextlib
import json

import pytest

from skimfold.core.regions import Note, Request
from skimfold.tools.call import Call, Workspace
from skimfold.tools.grep_view import view_printed_grep
from skimfold.tools.verify import parse_reply


@pytest.fixture
def view(work, write):
    write("run", "")
    write("run-2-all.py", "def go():\n" + "    needle()\n" * 400)

    def view(printed):
        with contextlib.closing(Workspace()) as workspace:
            reply = view_printed_grep(
                Call(workspace), "grep needle", printed.encode(), work, Request(500), [Note("hint")]
            )
        return reply and reply.text

    return view


def test_numbered_output_with_context_becomes_an_index_and_is_saved_unchanged(view, session):
    groups = (
        f"./run-2-all.py-{line}-    before\r\n./run-2-all.py:{line + 1}:    needle()\r\n" for line in range(1, 400, 4)
    )
    printed = "--\n".join(groups) + "Binary file x.bin matches\n"
    (part,) = parse_reply(view(printed))
    assert "100 matching lines in 1 file" in part.header
    assert "in go 1-401" in part.notes[0] and part.notes[-1] == "hint"
    assert part.rows[-1].text == "Binary file x.bin matches"
    assert session.expand(part.handle, "L1-", budget=9000).text.partition("\n")[2] == printed


@pytest.mark.parametrize("line", ["run-2-all.py:    needle()\n", "\x1b[35mrun-2-all.py\x1b[m:7:    needle()\n"])
def test_output_without_numbers_or_in_colour_is_indexed(view, line):
    assert "400 matching lines in 1 file" in view(line * 400)


@pytest.mark.parametrize(
    "printed", ["", "12:30:01 started\n" * 400, "run-2-all.py\n" * 400, "run:1:x\n" + "other\n" * 99]
)
def test_other_output_is_declined(view, printed):
    assert view(printed) is None


def test_output_that_names_a_denied_file_is_declined(view, state):
    state.mkdir()
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["*.py"]}}), encoding="utf-8")
    assert view("run-2-all.py:2:    needle()\n" * 400) is None
