import re
import runpy
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def test_the_command_reference_is_the_present_help(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    present = runpy.run_path(str(PROJECT / "docs" / "generate_cli.py"))["page"]()
    written = (PROJECT / "docs" / "cli.md").read_text(encoding="utf-8")
    # Python versions wrap help differently.
    assert "".join(written.split()) == "".join(present.split()), "run python docs/generate_cli.py"


def test_the_python_example_runs(write, capsys):
    path = write("shop/stock.py", "class Stock:\n    def available(self):\n        return self.held - self.sold\n")
    exec(re.search(r"```python\n(.*?)```", (PROJECT / "docs" / "python.md").read_text(encoding="utf-8"), re.S)[1])
    assert "self.held - self.sold" in capsys.readouterr().out and "self.held + self.sold" in path.read_text()


def test_links_lead_to_files():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)(?:#.*?)?\)", page.read_text("utf-8"))
    ]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_lead_to_headings():
    def headings(page):
        titles = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#(.*?)\)", page.read_text("utf-8"))]
    broken = [
        (page.name, file, heading)
        for page, file, heading in links
        if heading not in headings(page.parent / (file or page.name))
    ]
    assert links and broken == []


@pytest.mark.parametrize("prefix", ["SKIM_", "PI_SKIM_"])
def test_every_variable_in_the_source_is_documented(prefix):
    sources = [path for path in (PROJECT / "src").rglob("*") if path.suffix in (".py", ".ts")]
    used = {name for path in sources for name in re.findall(rf"[\"'.]({prefix}[A-Z_]+)\b", path.read_text("utf-8"))}
    documented = set(re.findall(r"\w+", " ".join(page.read_text("utf-8") for page in PAGES)))
    assert used and used <= documented


def test_the_readmes_figures_are_the_measured_ones():
    readme, benchmarks = (path.read_text("utf-8") for path in (PAGES[0], PROJECT / "docs" / "benchmarks.md"))
    tables = " ".join(re.findall(r"<!-- [\w-]+ -->(.*?)<!-- end -->", benchmarks, re.S))
    # The examples' sizes are their own.
    claims = re.sub(r"## What the agent sees.*?(?=\n## )", "", readme, flags=re.S)
    figure = re.compile(r"\d[\d.,]*(?:%| tokens| calls)")
    stated = set(figure.findall(claims))
    assert len(stated) > 10 and stated - set(figure.findall(tables)) == set()
