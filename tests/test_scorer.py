import json

from support.samples import numbered_lines

from benchmarks.questions import generate
from benchmarks.score import score_folder

MODULE = '''\
def price(order):
    """Adds up an order."""
    if not order:
        raise ValueError("an order needs at least one item")
    net = sum(order)
    return round(net * 1.2, 2)
''' + numbered_lines(900).replace("record", "# record")


def test_the_scorer_tells_from_a_real_ledger_who_expanded(session, write, work, monkeypatch):
    path = write("files/shop.py", MODULE)
    questions = {question.kind: question for question in generate({"shop.py": MODULE})}
    write("questions.jsonl", "".join(json.dumps(question._asdict()) + "\n" for question in questions.values()))
    attempts = {
        "name": (lambda handle: session.expand(handle, "price"), "`return round(net * 1.2, 2)`"),
        "message": (lambda handle: session.search(handle, "at least one"), "if order is None:"),
        "purpose": (lambda handle: session.expand(handle, "L1-2"), "return sum(order)"),
    }
    for kind, (second_call, answer) in attempts.items():
        log = write(f"attempts/shop-{kind}.txt", answer).with_suffix(".jsonl")
        monkeypatch.setenv("SKIM_LOG_FILE", str(log))
        second_call(session.open(path).handle)
    assert [(score.verdict, score.calls) for score in score_folder(work)] == [
        ("right after expanding", 2),
        ("wrong after expanding", 2),
        ("wrong without expanding", 2),
    ]
