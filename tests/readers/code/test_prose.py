"""Markdown and reStructuredText are told by their content where no file name says so, and logs never are."""

import sys

import pytest
from support.outlines import read

from skimfold.core.text import Text
from skimfold.readers.code.scanners.prose import sniff_prose

TITLES = ["Orders", "Refunds", "Parcels", "Coupons"]
BODY = "".join(f"The shop keeps a record of each one for {days} days, and then lets it go.\n" for days in range(60))
PAGE = "".join(f"## {title}\n\n{BODY}\n" for title in TITLES)
LOG = "".join(f"tests/test_shop.py::test_{number} PASSED\n" for number in range(5000))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (PAGE, "markdown"),
        (PAGE.replace("\n", "\r\n"), "markdown"),
        ("".join(f"\n\n{title}\n-------\n\n{BODY}" for title in TITLES), "markdown"),
        ("".join(f"{title}\n=======\n\n.. note:: Mind.\n\n{BODY}\n" for title in TITLES), "rst"),
        ("".join(f"## {title}\nif [ -f $a ]; then\n  rm -f $a\nfi\n" for title in TITLES), None),
        ("".join(f"# Subtest: {title}\n{BODY}" for title in TITLES), None),
        ("".join(f"## {title}\n{LOG[:3000]}\n" for title in TITLES), None),
        (PAGE * 5 + LOG, None),
        (f"\x1b[1m{PAGE}", None),
        (f"```\n{PAGE}```\n", None),
    ],
    ids=["markdown", "crlf", "underlined", "rst", "script", "tap", "steps", "page then log", "colours", "fenced"],
)
def test_prose_is_told_from_logs_and_scripts(source, expected):
    assert sniff_prose(Text.of(source)) == expected


def test_a_text_file_is_outlined_if_it_is_prose():
    assert [symbol.name for symbol in read("docs/notes.txt", PAGE).symbols] == TITLES
    assert read("build.txt", LOG) is None


def printing(write, source, code):
    script = write("page.py", f"print({source!r})\nraise SystemExit({code})\n")
    return f'"{sys.executable}" "{script}"'


def test_markdown_from_a_command_shows_its_headings_and_expands_by_them(session, write):
    reply = session.run(printing(write, PAGE, 0))
    assert all(f"## {title}" in reply.text for title in TITLES)
    assert session.expand(reply.handle, ["Parcels"]).text.endswith(f"## Parcels\n\n{BODY}")


def test_a_failed_command_shows_its_failure_whatever_it_printed(session, write):
    assert "error: no such shop" in session.run(printing(write, f"{PAGE}error: no such shop", 1)).text


def test_a_test_report_in_xml_shows_its_failure(session, write):
    cases = [f'<testcase name="adds_{number}" time="0.{number}"/>\n' for number in range(900)]
    cases[500] = '<testcase name="rounds">\n<failure>AssertionError: expected 3</failure>\n</testcase>\n'
    path = write("report.xml", f'<?xml version="1.0"?>\n<testsuite>\n{"".join(cases)}</testsuite>\n')
    assert "expected 3" in session.open(str(path)).text


@pytest.mark.parametrize("anchor", ["1.2.0", "v1.2.0"])
def test_a_version_expands_to_its_entry_in_a_changelog(session, write, anchor):
    entry = "## [1.2.0] - 2024-01-02\nNew.\n"
    write("news.md", f"# News\n## [1.2.0-rc1]\nSoon.\n{entry}## 1.1.0 (replaced by 1.2.0)\nOld.\n")
    assert session.expand("news.md", anchor).text.partition("\n")[2] == entry
