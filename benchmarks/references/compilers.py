"""Asks each language's compiler or type checker what the identifiers of a project mean.

The programs beside this file print one line for each identifier: its name, path and line, then the path and line of
its definition, with tabs between. That path is `-` outside the project, and empty for an import or an unresolved name.
"""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

HERE = Path(__file__).parent
_PYTHON_IMPORT = re.compile(r"(?m)^\s*(?:from\s\S+\s)?import\s(?:\([^)]*\)|.*)|^__all__ = [\[(][^\])]*")


class Mention(NamedTuple):
    name: str
    path: str
    line: int
    defined_in: str
    defined_at: int


class Candidate(NamedTuple):
    """A definition, as the outline has it."""

    path: str
    qualified: str
    name: str
    line: int
    lines: frozenset[int]  # from its decorators to its signature, for each overload


def run(*command: str | Path, cwd: Path, given: str | None = None) -> str:
    return subprocess.run(command, cwd=cwd, input=given, check=True, capture_output=True, encoding="utf-8").stdout


def _printed(*command: str | Path, cwd: Path) -> list[Mention]:
    rows = (line.split("\t") for line in run(*command, cwd=cwd).splitlines())
    return [Mention(name, path, int(line), home, int(at)) for name, path, line, home, at in rows]


def typescript(tree: Path, tools: Path, _: list[Candidate]) -> list[Mention]:
    return _printed("node", HERE / "uses.mjs", tools / "node_modules/typescript", cwd=tree)


def go(tree: Path, tools: Path, _: list[Candidate]) -> list[Mention]:
    module = (tree / "go.mod").read_text("utf-8").partition("module ")[2].split()[0]
    return _printed("go", "run", HERE / "uses.go", tree, module, cwd=tools)


def java(tree: Path, _tools: Path, _: list[Candidate]) -> list[Mention]:
    return _printed("java", HERE / "Uses.java", cwd=tree)


def csharp(tree: Path, tools: Path, _: list[Candidate]) -> list[Mention]:
    """Built with the SDK's own compiler, and against it, so that no package is needed."""
    version, folder = run("dotnet", "--list-sdks", cwd=tools).splitlines()[-1].rstrip("]").split(" [")
    roslyn = Path(folder, version, "Roslyn/bincore")
    runtime = max(Path(folder).parent.glob("shared/Microsoft.NETCore.App/*"))
    libraries = [shutil.copy(roslyn / f"Microsoft.CodeAnalysis{part}.dll", tools) for part in ("", ".CSharp")]
    references = [f"-r:{path}" for path in (*libraries, *runtime.glob("System*.dll"))]
    run("dotnet", roslyn / "csc.dll", "-out:Uses.dll", *references, HERE / "Uses.cs", cwd=tools)
    shutil.copy(roslyn / "csc.runtimeconfig.json", tools / "Uses.runtimeconfig.json")
    return _printed("dotnet", tools / "Uses.dll", cwd=tree)


def rust(tree: Path, _tools: Path, candidates: list[Candidate]) -> list[Mention]:
    """Marks the candidates as deprecated in a copy, so that rustc warns of each use. It needs a lone crate."""
    manifest = (tree / "Cargo.toml").read_text("utf-8")
    features = re.findall(r"(?m)^([\w-]+) = \[", manifest.partition("[features]")[2])
    edition = next(iter(re.findall(r'edition = "(\d+)"', manifest)), "2015")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(tree, Path(folder, "crate")))
        for number, one in enumerate(candidates):
            lines = (copy / one.path).read_text("utf-8").split("\n")
            lines[one.line - 1] = f'#[deprecated(note = "{number}")] {lines[one.line - 1]}'
            (copy / one.path).write_text("\n".join(lines), "utf-8")
        options = ["--test", "--emit=metadata", "--error-format=json", "--cap-lints=allow", "--force-warn=deprecated"]
        options += [f"--edition={edition}", *(f'--cfg=feature="{name}"' for name in features)]
        said = subprocess.run(["rustc", *options, "src/lib.rs"], cwd=copy, capture_output=True, encoding="utf-8").stderr
    found = []
    for warning in map(json.loads, said.splitlines()):
        if noted := re.fullmatch(r"use of deprecated .*`(?:.*?(\w+)::)?(\w+)`: (\d+)", warning["message"]):
            marked, span = candidates[int(noted[3])], warning["spans"][0]
            # `Kind::Text` draws one warning, on the variant, but uses the enum too.
            meant = [(marked, rf"\b{noted[2]}\b")] if noted[2] == marked.name else []
            enums = [one for one in candidates if (one.path, one.qualified) == (marked.path, noted[1])]
            for one, written in [*meant, *((one, rf"\b{one.name}::{noted[2]}") for one in enums)]:
                lines = (
                    at for at, line in enumerate(span["text"], span["line_start"]) if re.search(written, line["text"])
                )
                found += [Mention(one.name, span["file_name"], at, one.path, one.line) for at in list(lines)[:1]]
    return [*found, *_unjudged(tree, "*.rs", re.compile(r"(?m)^\s*(?:pub\S* )?use [^;]*"))]


def _unjudged(tree: Path, glob: str, statements: re.Pattern[str]) -> Iterator[Mention]:
    for path in tree.rglob(glob):
        text = path.read_text("utf-8")
        for statement in statements.finditer(text):
            for word in re.compile(r"\w+").finditer(text, *statement.span()):
                yield Mention(word[0], path.relative_to(tree).as_posix(), text.count("\n", 0, word.start()) + 1, "", 0)


def python(tree: Path, tools: Path, candidates: list[Candidate]) -> list[Mention]:
    """Asks pyright for the definition at each word that spells a candidate's name."""
    words = re.compile(rf"\b(?:{'|'.join({one.name for one in candidates})})\b")
    found = list(_unjudged(tree, "*.py", _PYTHON_IMPORT))
    imports = {(one.path, one.line) for one in found}
    quiet = {"python": {"analysis": {"typeCheckingMode": "off"}}}
    command = [tools / "node_modules/.bin/pyright-langserver", "--stdio"]
    with subprocess.Popen(command, cwd=tree, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        _ask(server, "initialize", capabilities={}, workspaceFolders=[{"uri": tree.as_uri(), "name": ""}])
        _send(server, method="initialized", params={})
        _send(server, method="workspace/didChangeConfiguration", params={"settings": quiet})  # it waits for this
        for file in sorted(tree.rglob("*.py")):
            path, document = file.relative_to(tree).as_posix(), {"uri": file.as_uri()}
            opened = {**document, "languageId": "python", "version": 1, "text": file.read_text("utf-8")}
            _send(server, method="textDocument/didOpen", params={"textDocument": opened})
            for number, line in enumerate(opened["text"].split("\n"), 1):
                for word in words.finditer(line) if (path, number) not in imports else ():
                    at = {"line": number - 1, "character": word.start() + 1}
                    targets = _ask(server, "textDocument/definition", textDocument=document, position=at) or []
                    found += [Mention(word[0], path, number, *_place(target, tree)) for target in targets]
                    if not targets and line[: word.start()].endswith("."):  # and not in prose
                        found.append(Mention(word[0], path, number, "", 0))
        server.kill()
    return found


def _place(target: dict[str, Any], tree: Path) -> tuple[str, int]:
    path = Path(unquote(urlparse(target["uri"]).path))
    return path.relative_to(tree).as_posix() if path.is_relative_to(tree) else "-", target["range"]["start"]["line"] + 1


def _send(server: subprocess.Popen[bytes], **message: Any) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()


def _ask(server: subprocess.Popen[bytes], method: str, **params: Any) -> Any:
    _send(server, id="asked", method=method, params=params)
    while True:
        size = int(server.stdout.readline().split()[1])
        message = json.loads(server.stdout.read(size + len("\r\n")))
        if message.get("id") == "asked":
            return message.get("result")
        if "id" in message:  # a request of its own, which it may wait on
            _send(server, id=message["id"], result=None)
