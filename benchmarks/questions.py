"""Questions about real modules whose answers an outline folds. `python -m benchmarks.questions FOLDER` writes them."""

import ast
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.corpus import Definition

_MIN_BODY_LINES = 6
_MIN_MESSAGE_CHARS = 15
_CLUE_WORDS = 4


class Question(NamedTuple):
    id: str
    kind: str  # what the asker knows: a "name", a "message", some "words" of the docstring, or only a "purpose"
    file: str
    question: str
    answer: str  # the text of `line`
    line: int
    function: str
    first: int  # the function's lines
    last: int
    clue: str  # what can be searched for


def generate(sources: dict[str, str]) -> list[Question]:
    """At most one question of each kind for each module, drawn with a fixed seed."""
    questions = []
    for file, source in sources.items():
        candidates = list(_candidates(file, source))
        for kind in ("name", "message", "words", "purpose"):
            if of_kind := [question for question in candidates if question.kind == kind]:
                questions.append(random.Random(f"{file} {kind}").choice(of_kind))
    return questions


def _candidates(file: str, source: str) -> Iterator[Question]:
    lines, functions = source.split("\n"), corpus.functions(source)
    counts = Counter(function.qualified for function in functions)

    def ask(kind: str, function: Definition, text: str, line: int, clue: str) -> Question:
        first, last, answer = function.lines[0], function.lines[-1], lines[line - 1].strip()
        return Question(
            f"{file[:-3]}-{kind}", kind, file, f"In {file}, {text}", answer, line, function.qualified, first, last, clue
        )

    for function in functions:
        node = function.node
        if counts[function.qualified] > 1 or len(function.lines) < _MIN_BODY_LINES:
            continue
        if isinstance(last := node.body[-1], ast.Return):
            yield ask(
                "name", function, f"quote the last return statement of {function.qualified}.", last.lineno, node.name
            )
            if purpose := (ast.get_docstring(node) or "").partition("\n")[0]:
                text = f"quote the last return statement of the function that does this: {purpose}"
                yield ask("purpose", function, text, last.lineno, "")
                words = " ".join(purpose.split()[1 : 1 + _CLUE_WORDS])
                if len(words.split()) == _CLUE_WORDS and source.count(words) == 1:
                    text = f"quote the last return statement of the function whose docstring says {words!r}."
                    yield ask("words", function, text, last.lineno, words)
        for branch in node.body:
            if isinstance(branch, ast.If) and (message := _message(branch.body[-1])) and source.count(message) == 1:
                yield ask("message", function, f"quote the condition that raises {message!r}.", branch.lineno, message)


def _message(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Raise(exc=ast.Call(args=[ast.Constant(value=str(message))])) if len(message) >= _MIN_MESSAGE_CHARS:
            return message
    return None


def write(folder: Path) -> list[Question]:
    """Puts the modules in `folder`/files, and the questions beside that, out of the agent's sight."""
    sources = corpus.modules(largest=True)
    (folder / "files").mkdir(parents=True, exist_ok=True)
    for file, source in sources.items():
        (folder / "files" / file).write_bytes(source.encode())
    questions = generate(sources)
    (folder / "questions.jsonl").write_text("".join(json.dumps(each._asdict()) + "\n" for each in questions), "utf-8")
    return questions


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(f"{len(write(Path(sys.argv[1])))} questions written")
