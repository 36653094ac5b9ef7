"""What it costs to get to the answer of a question, by three scripted routes."""

import re
import statistics
from collections.abc import Callable

from benchmarks import corpus
from benchmarks.questions import Question, generate
from benchmarks.scratch import SKIMFOLD, CallTool, Table, scratch
from skimfold.core.tokens import count
from skimfold.tools.call import MAX_READ_TOKENS
from skimfold.tools.verify import parse_reply

_READ_LINES = 50  # a ranged read does not know where the function ends
_GREP_CONTEXT = 2
_KINDS = {
    "name": "the function's name",
    "message": "an error message",
    "words": "some words of its docstring",
    "purpose": "only what the function does",
}


def measure() -> Table:
    sources = corpus.modules(largest=True)
    questions = generate(sources)
    rows = []
    with scratch() as box, box.server(*SKIMFOLD, "serve") as call:
        for name, source in sources.items():
            (box.work / name).write_bytes(source.encode())
        folded = [each for each in questions if not _shows(call("skim_open", {"path": each.file}), each)]
        routes: dict[str, Callable[[Question], list[str]]] = {
            "Full read": lambda question: _full_read(sources[question.file], question),
            "grep and a ranged read": lambda question: _grep_and_read(sources[question.file], question),
            "skimfold": lambda question: _skimfold(call, question),
        }
        for kind, known in _KINDS.items():
            asked = [question for question in folded if question.kind == kind]
            row = {"The asker knows": known, "Questions": str(len(asked))}
            rows.append(row | {name: _price([route(question) for question in asked]) for name, route in routes.items()})
    return rows


def _price(attempts: list[list[str]]) -> str:
    tokens = statistics.mean(sum(map(count, replies)) for replies in attempts)
    return f"{tokens:,.0f} tokens, {statistics.mean(map(len, attempts)):.2f} calls"


def _shows(reply: str, question: Question) -> bool:
    return any(row.line == question.line for part in parse_reply(reply) for row in part.rows)


def _full_read(source: str, question: Question) -> list[str]:
    """Pages as large as a client allows, up to the one with the answer."""
    pages, room = [""], MAX_READ_TOKENS
    for number, line in enumerate(source.split("\n"), 1):
        if (room := room - count(line + "\n")) < 0:
            if number > question.line:
                break
            pages, room = [*pages, ""], MAX_READ_TOKENS
        pages[-1] += line + "\n"
    return pages


def _grep_and_read(source: str, question: Question) -> list[str]:
    lines = source.split("\n")
    clues = {
        "name": rf"def {question.clue}\(",
        "message": re.escape(question.clue),
        "words": re.escape(question.clue),
        "purpose": r"^\s*(async def|def|class) ",
    }
    hits = [number for number, line in enumerate(lines, 1) if re.search(clues[question.kind], line)]
    context = _GREP_CONTEXT if question.kind == "message" else 0
    printed = [number + step for number in hits for step in range(-context, context + 1) if number + step <= len(lines)]
    replies = ["".join(f"{number}:{lines[number - 1]}\n" for number in printed)]
    if question.line in printed:
        return replies
    if question.kind == "purpose":  # the list of definitions shows where the next one starts
        return [*replies, "\n".join(lines[question.first - 1 : question.last])]
    starts = range(question.first - 1, question.line, _READ_LINES)
    return replies + ["\n".join(lines[start : start + _READ_LINES]) for start in starts]


def _skimfold(call: CallTool, question: Question) -> list[str]:
    replies = []
    if question.kind == "message":
        replies.append(call("skim_search", {"handle": question.file, "query": question.clue}))
    elif question.kind == "words":
        replies.append(call("skim_open", {"path": question.file, "query": question.clue}))
    elif question.kind == "purpose":
        replies.append(call("skim_open", {"path": question.file, "detail": "names"}))
    anchor = question.function
    while not replies or not _shows(replies[-1], question):
        replies.append(call("skim_expand", {"handle": question.file, "anchors": [anchor]}))
        anchor = replies[-1].rpartition("~ continue with ")[2].strip()
    return replies
