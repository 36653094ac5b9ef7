"""Scores a live agent's attempts: `python -m benchmarks.score FOLDER`. docs/benchmarks.md gives the protocol."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.questions import Question
from skimfold.core.errors import AnchorError
from skimfold.core.outline import find_symbols, parse_place
from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline
from skimfold.store.ledger_schema import LISTING_TOOL, SCHEMAS_TOOL

_NOT_CALLS = (LISTING_TOOL, SCHEMAS_TOOL)


class Score(NamedTuple):
    id: str
    expanded: bool  # a call asked for the line that holds the answer
    correct: bool
    tokens: int
    calls: int

    @property
    def verdict(self) -> str:
        return f"{'right' if self.correct else 'wrong'} {'after' if self.expanded else 'without'} expanding"


def score_folder(folder: Path) -> list[Score]:
    scores = []
    for question in (Question(**fields) for fields in _records(folder / "questions.jsonl")):
        ledger, answer = (folder / "attempts" / f"{question.id}{suffix}" for suffix in (".jsonl", ".txt"))
        if answer.exists():
            entries = _records(ledger) if ledger.exists() else []
            text = Text.of((folder / "files" / question.file).read_bytes())
            expanded = any(_covers(entry, question, text) for entry in entries)
            correct = "".join(question.answer.split()) in "".join(answer.read_text(encoding="utf-8").split())
            calls = sum(entry["tool"] not in _NOT_CALLS for entry in entries)
            scores.append(Score(question.id, expanded, correct, sum(entry["tokens_out"] for entry in entries), calls))
    return scores


def _records(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def _covers(entry: dict[str, Any], question: Question, text: Text) -> bool:
    if Path(entry.get("origin", "")).name != question.file or entry.get("outcome") == "error":
        return False
    if not entry.get("asked"):
        return entry.get("outcome") == "whole"
    outline = read_outline(text, question.file)
    for anchor in entry["asked"].split():
        try:
            place = parse_place(anchor, text)
        except AnchorError:
            continue
        places = [place] if place else [symbol.place for symbol in find_symbols(anchor, outline)] if outline else []
        if any(place.first <= question.line <= place.last for place in places):
            return True
    return False


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (results := score_folder(Path(sys.argv[1]))):
        sys.exit(f"No attempts to score.\n{__doc__}")
    for result in results:
        print(f"{result.id}: {result.verdict}, {result.tokens} tokens, {result.calls} calls")
    print(", ".join(f"{number} {verdict}" for verdict, number in Counter(each.verdict for each in results).items()))
