"""A reader that sees only the calls and what came back rebuilds every result. It shares no code with the engine."""

import collections
import difflib
import itertools
import re

from hypothesis import given
from hypothesis import strategies as st
from support.trimming import Agent, numbered, text_of

_NOTE = re.compile(r"~ (?:L(\d+)-(\d+)|(\d+) lines?) as (read|you wrote|in the)(.*)")
_READ = re.compile(r"(?: in (\S+))?(?: at L(\d+)-\d+)? (?:earlier|before your edit)")
_PREFIX = re.compile(r"^(?:\S+\.py[:-])?\d+[:\t-]")


def plain(lines):
    """`cat -n` pads a number, and grep puts a dash after one. Rows have neither."""
    return [re.sub(r"^ *(\d+)[\t-]", "\\1\t", line) for line in lines]


class Reader:
    """Follows the rules in docs/trimming.md."""

    def __init__(self):
        self.history = []  # a call's id, the name of a text in it, and that text's lines by number or in order

    def knows(self, call, name, lines):
        self.history.append((call, name, lines))

    def referred(self, note, above, file, command):
        """The number of the first line that a note stands for, and their texts."""
        first, last, count, verb, rest = note.groups()
        first, count = int(first or 0), int(count or int(last) - int(first) + 1)
        if verb == "read":
            path, place = _READ.fullmatch(rest).groups()
            latest = {n: text for _, name, read in self.history if name == (path or file) for n, text in read.items()}
            return first, [latest[int(place or first) + n] for n in range(count)]
        if verb == "you wrote":
            wanted = f"wrote {rest.removeprefix(' in ') or file}"
            text = [lines for _, name, lines in self.history if name == wanted and above in lines][-1]
        else:
            wanted = f" output of `{command}`" if rest.startswith(" last run") else rest
            text = [lines for _, name, lines in self.history if name == wanted][-1]
        assert text.count(above) == 1
        return first, text[text.index(above) + 1 :][:count]

    def read(self, call, path, offset, view, is_numbered):
        texts = []
        for line in self.body(view):
            if note := _NOTE.fullmatch(line) if view.startswith("[h") else None:
                first, found = self.referred(note, texts and texts[-1], path, "")
                assert first == offset + len(texts)
                texts += found
            else:
                number, _, text = line.partition("\t") if is_numbered else ("", "", line)
                assert number in ("", str(offset + len(texts)))
                texts.append(text)
        self.knows(call, path, dict(enumerate(texts, offset)))
        return texts

    def output(self, call, command, view):
        if "\n" in command:
            self.knows(call, f"wrote `{command.splitlines()[0]}`", command.split("\n"))
        lines = self.diff(view) if command == "git diff" else self.rows(command, view)
        has_prefixes = command.startswith(("grep", "cat -n"))
        self.knows(call, f" output of `{command}`", [_PREFIX.sub("", n) for n in lines] if has_prefixes else lines)
        side = [line[1:] for line in lines if line[:1] in "+ @" and not line.startswith("+++ b/")]
        self.knows(call, f" new side of `{command}`", side)
        return lines

    def rows(self, command, view):
        lines, file, folder, number, above = [], "", "", 0, None
        has_rows, context = command.startswith(("grep", "cat -n")), re.search("-[AC]|cat -n", command)

        def add(text, mark):
            lines.append(f"{file}{mark}{number}{mark}{text}" if file else f"{number}{mark}{text}")

        for line in self.body(view):
            row = re.fullmatch(r"(\d*)(>\t|[\t:])(.*)", line) if has_rows else None
            if note := _NOTE.fullmatch(line):
                first, texts = self.referred(note, above, file, command)
                for number, above in enumerate(texts, first):  # noqa: B007 (`add` reads it)
                    add(above, "-") if first else lines.append(above)
                number = 0
            elif line.startswith("~ …/ is "):
                folder = line.removeprefix("~ …/ is ")
            elif line.startswith("~ "):
                file, number = "" if line == "~ other output:" else line[2:].replace("…/", folder), 0
            elif row and (row[1] or (number and row[2] == "\t" and self.is_trimmed)):
                number, above = int(row[1] or number + 1), row[3]
                has_colons = context and re.search(r"(?m)^\d+[:>]", view)
                add(above, ":" if row[2] != "\t" or (file and not has_colons) else "-")
            else:
                file, number, above = file if line == "--" else "", 0, line
                lines.append(line)
        return plain(lines)

    def diff(self, view):
        lines = []
        for line in self.body(view):
            path = line.removeprefix("~ diff of ")
            lines += [line] if path == line else [f"diff --git a/{path} b/{path}", f"--- a/{path}", f"+++ b/{path}"]
        return lines

    def body(self, view):
        lines = view.removesuffix("\n").split("\n")
        return list(itertools.dropwhile(re.compile(r"\[h\w+ .*trimmed\]|~ only some|~ for what").match, lines))


_CONVERSATIONS = itertools.count()
_PATHS = ["services/checkout/pricing/cart.py", "services/checkout/pricing/tax.py", "services/checkout/legacy/cart.py"]
_CODE = [
    f"{indent}price_{n} = convert(amount, rate={n % 7})" for n, indent in enumerate(["\t", "    ", "\t\t", ""] * 9)
]
_POOL = [*_CODE[:9], "", *_CODE[9:20], "}", "", "", *_CODE[20:30], "\t", "}", "--", *_CODE[30:], *_CODE[3:8], "é" * 60]
# Slices of one pool, so that files share runs, repeat them, and differ in single lines.
_TEXTS = st.lists(st.tuples(st.integers(0, len(_POOL)), st.integers(1, 14)), max_size=3).map(
    lambda slices: [line for start, count in slices for line in _POOL[start : start + count]]
)
_CHANGES = ["edit", "edit", "write", "heredoc", "failed edit", "outside", "outside", "indent", "swap", "cut"]
_LOOKS = ["read"] * 4 + ["cat", "cat two", "sed", "cat -n", "grep", "grep -C", "grep, cat -n", "grep -A, cat", "diff"]
_ACTIONS = st.sampled_from([*_CHANGES, *_LOOKS, *_LOOKS, "drop", "forget"])
_STEPS = st.tuples(_ACTIONS, st.permutations(_PATHS), st.integers(0, 40), st.integers(0, 45), _TEXTS)


def grep(files, word, before=0, after=0, named=True):
    found = []
    for path, lines in files.items():
        hits = [n for n, line in enumerate(lines, 1) if word in line]
        shown = sorted({n for hit in hits for n in range(max(1, hit - before), min(len(lines), hit + after) + 1)})
        for n in shown:
            mark = ":" if n in hits else "-"
            found += ["--"] if found and after and n - 1 not in shown else []
            found.append(f"{path + mark if named else ''}{n}{mark}{lines[n - 1]}")
    return found


def look(action, files, committed, path, other, first, count):
    """A command, and what it prints."""
    lines, word, around = files[path], f"rate={first % 7})", count % 9 + 1
    with_numbers = [f"{n:6}\t{line}" for n, line in enumerate(lines, 1)]
    changes = {p: [*difflib.unified_diff(committed[p], files[p], f"a/{p}", f"b/{p}", lineterm="")] for p in files}
    return {
        "cat": (f"cat {path}", lines),
        "cat two": (f"cat {path} {other}", lines + files[other]),
        "sed": (f"sed -n {first + 1},{first + count}p {path}", lines[first : first + count]),
        "cat -n": (f"cat -n {path}", with_numbers),
        "grep": (f"grep -rn '{word}' .", grep(files, word)),
        "grep -C": (f"grep -rn -C{around} price_{first} .", grep(files, f"price_{first}", around, around)),
        "grep, cat -n": (f"grep -rn '{word}' .; cat -n {path}", grep(files, word) + with_numbers),
        "grep -A, cat": (
            f"grep -n -A{around + 1} price_{first} {path}; cat {other}",
            grep({path: lines}, f"price_{first}", 0, around + 1, named=False) + files[other],
        ),
        "diff": ("git diff", [n for p in files if changes[p] for n in [f"diff --git a/{p} b/{p}", *changes[p]]]),
    }[action]


def converse(trimmer, steps, is_numbered, seen):
    agent, reader = Agent(trimmer, "/shop", f"conversation {next(_CONVERSATIONS)}"), Reader()
    committed = dict(zip(_PATHS, [_POOL, [*_POOL[:25], "\tprice = None", *_POOL[26:]], _POOL[4:]], strict=True))
    files, visible = {path: list(lines) for path, lines in committed.items()}, []
    for call, (action, (path, other, _), first, count, text) in enumerate(steps):
        lines, part, view = files[path], slice(first, first + count % 6), ""
        fields = {"id": str(call), "visible": list(visible)}
        visible.append(str(call))
        if action in ("drop", "forget"):
            visible = [each for each in visible if action == "drop" and int(each) % 5 != first % 5]
            reader.history = [each for each in reader.history if str(each[0]) in visible]
        elif action in ("edit", "write", "failed edit"):
            part = slice(None) if action == "write" else part
            agent.edit(lines[part], text, path, exit_code=int(action == "failed edit"), **fields)
            if action != "failed edit":
                lines[part] = text
                reader.knows(call, f"wrote {path}", text)
        elif action == "heredoc":
            agent.run(command := f"cat > {path} <<'EOF'\n{text_of(text)}EOF", "", **fields)
            reader.output(call, command, "")
            lines[:] = text
        elif action == "cut":
            del lines[first + 20 :]
        elif action in _CHANGES:
            lines[part] = {"outside": text, "indent": [f"\t{n}" for n in lines[part]], "swap": lines[part][::-1]}[
                action
            ]
        elif action == "read" and (asked := lines[first // 4 :][: count or None]):
            output = numbered(asked, first // 4 + 1) if is_numbered else text_of(asked)
            view = agent.read(lines, path, first // 4 + 1, count, output=output, numbering="\t" * is_numbered, **fields)
            assert reader.read(call, path, first // 4 + 1, view, is_numbered) == asked
        elif action != "read":
            command, printed = look(action, files, committed, path, other, first, count)
            view = agent.run(command, printed, **fields)
            reader.is_trimmed = view != text_of(printed)
            assert reader.output(call, command, view) == plain(printed or [""]), view
        seen.update(re.findall(r"(?m)^~ (?:.* as )?(read|you wrote|in the \w+|other output|diff of)", view))


def test_every_result_is_rebuilt_exactly_from_the_views_alone(trimmer):
    seen = collections.Counter()

    @given(st.lists(_STEPS, min_size=15, max_size=40), st.sampled_from([True, True, False]))
    def check(steps, is_numbered):
        converse(trimmer, steps, is_numbered, seen)

    check()
    assert seen.keys() >= {"read", "you wrote", "in the last", "in the output", "other output", "diff of"}
