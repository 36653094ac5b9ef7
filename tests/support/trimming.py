"""An agent's side of a conversation with the `Trimmer`."""

import re


def source(count=90, name="price"):
    return [f"    {name}_{n} = convert(amount, rate={n * 7 % 53}) + {n}" for n in range(1, count + 1)]


def numbered(lines, first=1):
    return "".join(f"{number}\t{line}\n" for number, line in enumerate(lines, first))


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def rows_of(reply):
    """Each row's text by its line number."""
    rows, number = {}, 0
    for found in re.finditer(r"^(?:(\d+)[:\t]|\t|(?=\n+(?:\d*\t|~ L)))(.*)", reply, re.MULTILINE):
        number = int(found[1] or number + 1)
        rows[number] = found[2]
    return rows


def handle_of(reply):
    return re.match(r"\[(h[0-9a-f]+) ", reply)[1]


def holds(reply, lines):
    return all(line in reply for line in lines)


class Agent:
    """Each method gives what the model would be shown. A fault in trimming fails the test."""

    def __init__(self, trimmer, cwd, conversation="main"):
        self.trimmer, self.cwd, self.conversation = trimmer, str(cwd), conversation

    def send(self, **event):
        faults = []
        answer = self.trimmer.answer({"conversation": self.conversation, "cwd": self.cwd} | event, faults.append)
        assert not faults
        return answer.get("text", event.get("output"))

    def read(self, lines, path="prices.py", offset=1, limit=None, **fields):
        part = lines[offset - 1 :][:limit]
        given = {"path": path, "offset": offset, "limit": limit}
        return self.send(**{"tool": "read", "input": given, "output": numbered(part, offset)} | fields)

    def edit(self, old, new, path="prices.py", **fields):
        given = {"path": path, "old_text": "\n".join(old), "new_text": "\n".join(new)}
        return self.send(tool="edit", input=given, output="Done.", **fields)

    def run(self, command, output, exit_code=0, **fields):
        output = output if isinstance(output, str) else text_of(output)
        return self.send(tool="shell", input={"command": command}, output=output, exit_code=exit_code, **fields)

    def search(self, lines, tool="search"):
        return self.send(tool=tool, input={"pattern": "total"}, output="\n".join(lines))

    def move_on(self):
        """After an edit, no request counts as repeated."""
        self.edit(["a"], ["b"], "elsewhere.txt")
