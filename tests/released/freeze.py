"""Freezes what a release stores, for test_released.py: python tests/released/freeze.py PATH/TO/ITS/skimfold

Run it once for each release, on Linux or macOS, and commit the archive that it writes beside itself.
"""

import json
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

ROOT = Path("/tmp/skimfold-frozen")
HOME, STATE, WORK = ROOT / "home", ROOT / "state", ROOT / "work"
NOTES = {"command": "python3", "args": ["upstream.py"], "env": {"API_KEY": "dummy-key"}}
CLIENT_FILES = {
    ".claude.json": json.dumps({"theme": "dark", "mcpServers": {"notes": NOTES}}, indent=2),
    ".claude/settings.json": '{\r\n\t"permissions": {"deny": ["Read(./vault/**)"]}\r\n}\r\n',
    ".claude/CLAUDE.md": "Answer in French.\n",
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.notes]\ncommand = "notes-server"  # local\n',
}
CART = "import os\n\n\ndef total(prices):\n    return sum(prices)\n"
READ = {
    "conversation": "main",
    "cwd": "/shop",
    "tool": "read",
    "input": {"path": "rates.py"},
    "output": "".join(f"{n}\trate_{n} = lookup(region, {n * 7})\n" for n in range(1, 91)),
}
KILLED_PATCH = """
import os, skimfold
from skimfold.operations.patch import writing
swap = writing.rename_over
writing.rename_over = lambda *paths: (swap(*paths), os._exit(9))
session = skimfold.Session()
session.patch(session.grep("half", glob="*.md").handle, old_text="half", new_text="whole", all=True)
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def freeze(release):
    # Clients' files name the program, so it gets a path that is the same for everyone.
    write(program := ROOT / "bin/skimfold", release.read_bytes())
    program.chmod(0o755)
    environment = {"HOME": str(HOME), "SKIM_HOME": str(STATE), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

    def run(*words, stdin=""):
        done = subprocess.run([program, *words], cwd=WORK, env=environment, input=stdin.encode(), capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    for name, text in CLIENT_FILES.items():
        write(HOME / name, text)
    write(WORK / "upstream.py", (Path(__file__).parents[1] / "support/upstream_script.py").read_bytes())
    write(WORK / "cart.py", CART)
    write(WORK / "menu.txt", ("café crème à la française\r\n" * 40).encode("cp1252"))
    settings = {"paths": {"deny": ["*.pem"]}, "run": {"enabled": True}, "tools": {"model": "none"}}
    write(STATE / "config.json", json.dumps({"version": 1, "mcpServers": {"demo": NOTES}, **settings}))

    version = run("--version").split()[-1]
    calls = (("open", "cart.py"), ("open", "menu.txt"), ("run", "seq 3000"), ("grep", "prices"))
    handles = [run(*call).split()[0][1:] for call in calls]
    spans = {handle: run("expand", handle, "L1-2").split("\n")[1:3] for handle in handles}
    run("patch", handles[0], "L1", "import os\nimport re")
    run("tools", "index")
    for client in ("claude-code", "codex"):
        run("install", "--client", client, "--rule", "global", "--fold-commands", "--yes")
    run("wrap", "--client", "codex", "--no-index", "--yes")
    if version != "0.1.0":
        run("trim", "--persist", stdin=json.dumps(READ))
        for name in "ab":
            write(WORK / f"{name}.md", "half done\n")
        subprocess.run([release.with_name("python"), "-c", KILLED_PATCH], cwd=WORK, env=environment)
    write(ROOT / "facts.json", json.dumps({"time": time.time(), "spans": spans}))

    shutil.rmtree(ROOT / "bin")
    (WORK / "upstream.py").unlink()
    with zipfile.ZipFile(Path(__file__).with_name(f"{version}.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(ROOT.rglob("*")):
            if path.is_file() and path.suffix != ".lock":
                archive.write(path, path.relative_to(ROOT))


if __name__ == "__main__":
    ROOT.mkdir()
    try:
        freeze(Path(sys.argv[1]).absolute())
    finally:
        shutil.rmtree(ROOT)
