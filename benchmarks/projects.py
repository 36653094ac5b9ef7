"""Real projects, each with the compiler or test suite that judges a change to it."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.references.measure import debian_source

Commands = list[list[str]]
# As mypy, pytest, go, tsc, javac and rustc print them. An explanation may go on in indented lines.
_ERROR = re.compile(r"(?m)^(?:\./)?(\S+?\.(?:py|go|tsx?|java|rs))[:(](\d+)[:,](?! note| warning)(.*(?:\n[ \t].*)*)")


class Project(NamedTuple):
    name: str
    ending: str
    install: Callable[[Path, str], Commands]  # fills a folder with the release, and gives the commands that check it
    is_held_out: bool = False


class Error(NamedTuple):
    path: str  # empty if a command failed without naming a line
    line: int
    words: str


def _run(folder: Path, program: str, *arguments: str) -> str:
    if not (found := shutil.which(program)):
        raise SystemExit(f"This benchmark needs {program} on PATH.")
    return subprocess.run([found, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def _python(folder: Path, release: str) -> Commands:
    pip, name = (sys.executable, "-m", "pip"), release.partition("=")[0]
    _run(folder.parent, *pip, "download", "--no-deps", "--no-binary", name, release)
    _run(folder, "tar", "xf", str(next(folder.parent.glob("*.tar.gz"))), "--strip-components=1")
    for_tests = ["markupsafe", "pytz", "pyyaml", "simplejson", "mock", "pytest-mock", "freezegun"]
    _run(folder.parent, *pip, "install", "--target", "libraries", release, *for_tests)  # the folder's own copy hides it
    package = ("src/" if (folder / "src").is_dir() else "") + name.replace("-", "_")
    mypy = ["mypy", "--config-file=", "--check-untyped-defs", "--cache-dir=../cache", package]
    pytest = ["pytest", "-q", "--tb=line", "-c", os.devnull, "--rootdir=.", "-pno:cacheprovider", "tests"]
    pytest += ["--continue-on-collection-errors", "--ignore=tests/mypy_test_cases"]  # those are not meant to be run
    return [[sys.executable, "-m", *mypy], [sys.executable, "-B", "-m", *pytest]]


def _typescript(folder: Path, release: str) -> Commands:
    _run(folder.parent, "npm", "install", "--ignore-scripts", "--prefix", ".", release, "typescript@5.6.3")
    modules = folder.parent / "node_modules"
    shutil.copytree(modules / release.rpartition("@")[0] / "src", folder / "src")
    options = {"strict": True, "noImplicitAny": False, "noEmit": True, "skipLibCheck": True, "target": "esnext"}
    settings = {"compilerOptions": options | {"moduleResolution": "node", "types": []}, "include": ["src"]}
    (folder / "tsconfig.json").write_text(json.dumps(settings), encoding="utf-8")
    return [["node", str(modules / "typescript/bin/tsc"), "--pretty", "false"]]


def _from_debian(folder: Path, package: str, manifest: str) -> None:
    _run(folder.parent, "apt-get", "download", package)
    _run(folder.parent, "dpkg-deb", "--extract", str(next(folder.parent.glob("*.deb"))), "unpacked")
    module = min((folder.parent / "unpacked").rglob(manifest), key=lambda path: len(path.parts))
    shutil.copytree(module.parent, folder, dirs_exist_ok=True)


def _go(folder: Path, package: str) -> Commands:
    _from_debian(folder, package, "go.mod")
    return [["go", "list", "-export", "-test", "-gcflags=-e -N -l", "./..."]]  # compiles the tests, and links nothing


def _rust(folder: Path, package: str) -> Commands:
    _from_debian(folder, package, "Cargo.toml")
    manifest = (folder / "Cargo.toml").read_text("utf-8")
    options = ["--test", "--emit=metadata", "--out-dir=..", "--error-format=short", "--cap-lints=allow"]
    options += [f"--edition={year}" for year in re.findall(r'edition = "(\d+)"', manifest)]
    return [["rustc", *options, '--cfg=feature="std"', "src/lib.rs"]]


def _java(folder: Path, package: str) -> Commands:
    subprocess.run(debian_source(package), shell=True, cwd=folder.parent, check=True, capture_output=True)
    shutil.copytree(next(folder.parent.glob("*/src/main/java")), folder, dirs_exist_ok=True)
    _run(folder.parent, "apt-get", "download", "libjsr305-java")  # the annotations of javax.annotation
    _run(folder.parent, "dpkg-deb", "--extract", str(next(folder.parent.glob("*.deb"))), "unpacked")
    javac = "javac -J-XX:TieredStopAtLevel=1 -nowarn -Xmaxerrs 9999 -cp ../unpacked/usr/share/java/jsr305.jar"
    return [["sh", "-c", f"{javac} -d ../classes $(find . -name '*.java' ! -name module-info.java)"]]


PROJECTS = (
    Project("sqlparse==0.5.1", ".py", _python),
    Project("marshmallow==3.21.3", ".py", _python),
    Project("mistune==3.0.2", ".py", _python),
    Project("tomlkit==0.13.2", ".py", _python),
    Project("tinydb==4.8.2", ".py", _python),
    Project("cachetools==5.5.0", ".py", _python),
    Project("jmespath==1.0.1", ".py", _python),
    Project("structlog==24.4.0", ".py", _python),
    Project("humanize==4.10.0", ".py", _python),
    Project("arrow==1.3.0", ".py", _python, is_held_out=True),
    Project("w3lib==2.2.1", ".py", _python, is_held_out=True),
    Project("mobx@6.13.5", ".ts", _typescript),
    Project("rxjs@7.8.1", ".ts", _typescript),
    Project("@tanstack/table-core@8.20.5", ".ts", _typescript),
    Project("prosemirror-transform@1.10.2", ".ts", _typescript, is_held_out=True),
    Project("golang-github-yuin-goldmark-dev", ".go", _go),
    Project("golang-github-google-go-cmp-dev", ".go", _go, is_held_out=True),
    Project("jsoup", ".java", _java),
    Project("libjoptsimple-java", ".java", _java, is_held_out=True),
    Project("librust-xml-rs-dev", ".rs", _rust),
    Project("librust-semver-dev", ".rs", _rust),
    Project("librust-xmlparser-dev", ".rs", _rust),
    Project("librust-httparse-dev", ".rs", _rust),
    Project("librust-json-dev", ".rs", _rust),
    Project("librust-smallvec-dev", ".rs", _rust),
    Project("librust-tinyvec-dev", ".rs", _rust, is_held_out=True),
    Project("librust-dissimilar-dev", ".rs", _rust),
    Project("librust-anes-dev", ".rs", _rust, is_held_out=True),
    Project("librust-ryu-dev", ".rs", _rust, is_held_out=True),
)


class Tree:
    """A project in a folder. Errors that it has from the start do not count."""

    def __init__(self, folder: Path, project: Project) -> None:
        self.folder, self._commands = folder, project.install(folder, project.name)
        self._original = self._read()
        self.files = {path: data.decode() for path, data in self._original.items() if path.endswith(project.ending)}
        self._checked: dict[int, list[Error]] = {}
        self.known = self._errors(is_first=True)
        is_staged = project.ending in (".rs", ".go", ".java")  # after one error, these compilers may skip later checks
        if failure := next((error for error in self.known if is_staged or not error.path), None):
            raise SystemExit(f"{project.name} cannot be judged: {failure.words}")

    def changed(self) -> dict[str, bytes]:
        """The files that are new or differ."""
        return {path: data for path, data in self._read().items() if self._original.get(path) != data}

    def new_errors(self) -> list[Error]:
        """Those of the files that have more errors than they had."""
        state = hash(tuple(self._read().items()))
        if state not in self._checked:  # two methods often make the same change
            self._checked[state] = self._errors()
        errors, known = self._checked[state], {error[:2] for error in self.known}
        more = Counter(error.path for error in errors) - Counter(error.path for error in self.known)
        worse = [error for error in errors if error.path in more]
        return [error for error in worse if error[:2] not in known] or worse

    def restore(self) -> None:
        now = self._read()
        for path in now.keys() - self._original.keys():
            (self.folder / path).unlink()
        for path, data in self._original.items():
            if now.get(path) != data:
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_bytes(data)

    def _read(self) -> dict[str, bytes]:
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def _errors(self, is_first: bool = False) -> list[Error]:
        env = os.environ | {"PYTHONPATH": os.pathsep.join(("src", "../libraries")), "PYTHONDONTWRITEBYTECODE": "1"}
        errors = []
        for command in self._commands:
            done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
            if is_first and "pytest" in command and " passed" not in done.stdout:
                raise SystemExit(f"None of its tests pass: {done.stdout[-500:]}")
            said = (done.stdout + done.stderr).replace(f"{self.folder}{os.sep}", "") if done.returncode else ""
            found = [Error(path.replace("\\", "/"), int(line), words) for path, line, words in _ERROR.findall(said)]
            errors += found or ([Error("", 0, said[-500:])] if done.returncode else [])
        return errors
