"""What pi's and OpenCode's scripts send in place of a result whose source has left the history."""

import json
import shutil
import subprocess
from importlib import resources

from support.programs import needs

NODE = shutil.which("node")
pytestmark = needs(NODE, "Node")


def referring(id, original, text="a note"):
    record = {"version": 1, "original": original, "length": len("a note"), "sources": [["source", len("the lines")]]}
    return {"id": id, "text": text, "record": record}


def restored(write, *results):
    write("stream.mjs", resources.files("skimfold.adapters").joinpath("stream.js").read_text(encoding="utf-8"))
    call = f"Object.fromEntries(restorations({json.dumps(results)}))"
    main = write("main.mjs", f'import {{ restorations }} from "./stream.mjs"; console.log(JSON.stringify({call}));')
    return json.loads(subprocess.run([NODE, main], capture_output=True, check=True, timeout=50).stdout)


def test_a_result_is_whole_again_only_when_its_source_is_gone_or_cut(write):
    later = referring("a", "all of it")
    assert restored(write, {"id": "source", "text": "the lines"}, later) == {}
    assert restored(write, {"id": "source", "text": "pruned"}, later) == restored(write, later) == {"a": "all of it"}
    assert restored(write, referring("a", "all of it", text="changed by another")) == {}


def test_the_newest_get_the_room_and_the_others_a_note(write):
    texts = restored(write, referring("old", "x" * 40_000), referring("new", "y" * 40_000))
    assert texts["new"] == "y" * 40_000 and texts["old"].startswith("a note\n~ ") and "is gone" in texts["old"]
