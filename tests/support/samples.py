"""Text for tests, and ways to read replies."""

import json

from skimfold.tools.verify import parse_reply

CART = '''\
import functools

TAX_RATE = 0.2


class Cart:
    """Items to buy."""

    def __init__(self):
        self.items = []

    @functools.cache
    def total(self):
        """The price with tax."""
        net = sum(self.items)
        return net * (1 + TAX_RATE)


def empty():
    return Cart()
'''


def numbered_lines(count):
    return "".join(f"record {number} of the long list\n" for number in range(1, count + 1))


def body(reply):
    """The source text of a reply made of spans."""
    return "".join(row.text for part in parse_reply(str(reply)) for row in part.rows)


def notes(reply):
    return " ".join(note for part in parse_reply(str(reply)) for note in part.notes)


def ledger_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
