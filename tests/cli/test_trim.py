import json

from support.programs import skimfold
from support.trimming import holds, numbered, source

READ = {"conversation": "main", "cwd": "/shop", "tool": "read", "input": {"path": "a.py"}, "output": numbered(source())}


def test_every_line_gets_one_answer_and_a_bad_one_gets_a_reason():
    event = json.dumps(READ).encode()
    done = skimfold("trim", stdin=b"\n".join([b"\xef\xbb\xbf" + event + b"\r", b"{\xff", b"", b"[" * 9999, event]))
    first, *bad, second = map(json.loads, done.stdout.splitlines())
    assert holds(first.get("text", READ["output"]), source()) and "L1-89 as read earlier" in second["text"]
    assert bad == [{}] * 3 and done.stderr.count("An event is a JSON object") == 3 and done.returncode == 0


def test_with_persist_memory_outlives_the_process():
    answers = [skimfold("trim", "--persist", stdin=json.dumps(READ).encode()).stdout for _ in range(2)]
    assert ["as read earlier" in answer for answer in answers] == [False, True]
