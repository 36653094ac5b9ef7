"""Small projects whose identifiers are marked with what a search for one definition should make of them."""

import re

from skimfold.tools.call import Call, Workspace
from skimfold.tools.project import with_project

MARKS = {"§": "definition", "✓": "certain", "¿": "possible", "≈": "related"}


def write_marked(write, project):
    """Writes the files, each of which follows a line `--- path`. Gives the kind at each (path, line, column)."""
    marks, (_, *pieces) = {}, re.split(r"(?m)^--- (\S+)\n", project)
    for path, text in zip(pieces[::2], pieces[1::2], strict=True):
        for number, line in enumerate(text.split("\n"), 1):
            for count, mark in enumerate(re.finditer("[§✓¿≈]", line)):
                marks[path, number, mark.start() - count] = MARKS[mark[0]]
        write(path, re.sub("[§✓¿≈]", "", text))
    return marks


def ask(folder, question):
    """Calls `question` with a finder for the folder."""
    workspace = Workspace(folder)
    try:
        return with_project(Call(workspace), folder, lambda project: question(project.finder))
    finally:
        workspace.close()


def marked_definition(finder, name, marks):
    (found,) = [
        one
        for one in finder.definitions(name)
        if any(marks[at] == "definition" and at[:2] == (one.path, one.line) for at in marks)
    ]
    return found
