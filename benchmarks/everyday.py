"""Everyday jobs on real projects: what our tools reply, beside what a good use of rg, sed and jq prints."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.scratch import SKIMFOLD, Table, scratch
from skimfold.core.tokens import count
from skimfold.repo.walk import find_ripgrep

_HEADER_TOKENS = 15
_PIP = f"{sys.executable} -m pip install --no-deps --no-compile --target tree"
_NPM = "mkdir tree && tar xzf $(npm pack --silent {}) -C tree --strip-components=1"
_DEBIAN = "apt-get download {} && dpkg-deb -x *.deb deb && mv deb/usr/{} tree"
_FETCH = {
    "click": f"{_PIP} click==8.1.7",
    "mobx": _NPM.format("mobx@6.13.5") + " && rm -r tree/dist",
    "express": "mkdir tree && npm install --package-lock-only --prefix tree express@4.21.0",
    "werkzeug": f"{_PIP} werkzeug==3.0.4",
    "fastify": _NPM.format("fastify@4.28.1"),
    "cobra": _DEBIAN.format("golang-github-spf13-cobra-dev", "share/gocode/src/*/*/cobra"),
    "bytes": _DEBIAN.format("librust-bytes-dev", "share/cargo/registry/bytes-*"),
    "spdlog": _DEBIAN.format("libspdlog-dev", "include"),
    "axios": _NPM.format("axios@1.7.7") + " && rm -r tree/dist",
    "pluggy": f"{_PIP} pluggy==1.5.0",
    "logrus": _DEBIAN.format("golang-github-sirupsen-logrus-dev", "share/gocode/src/*/sirupsen/logrus"),
    "monolog": _DEBIAN.format("php-monolog", "share/php/Monolog"),
    "log": _DEBIAN.format("librust-log-dev", "share/cargo/registry/log-*"),
}


class Job(NamedTuple):
    title: str
    project: str
    commands: list[str]  # one for each call; a later one uses only what the earlier ones printed
    tool: str
    arguments: dict[str, Any]
    answer: list[str]  # both routes must show these


# fmt: off
TUNING = [
    Job("A function's body", "click", ["rg -n -A30 'def term_len' ."], "expand",
        {"handle": ".", "anchors": ["term_len"]}, ["len(strip_ansi(x))"]),
    Job("A file's structure", "click", [r"rg -n '^\s*(class|def) ' click/parser.py"], "open",
        {"path": "click/parser.py", "detail": "names"}, ["OptionParser", "_process_opts"]),
    Job("A section of a README", "mobx", ["rg -n -A12 '^## Getting started' README.md"], "expand",
        {"handle": "README.md", "anchors": ["Getting started"]}, ["The gist of MobX"]),
    Job("The uses of a function", "mobx", ["rg -nw untrackedStart src"], "find",
        {"names": ["untrackedStart"]}, ["listen-utils.ts", "intercept-utils.ts"]),
    Job("Who calls it", "click", [r"rg -n '\.make_metavar\(' ."], "find",
        {"names": ["Parameter.make_metavar"], "only": "callers"}, ["core.py", "2749"]),
    Job("Its subclasses", "click", [r"rg -n 'class \w+\(.*(ParamType|RangeBase)' ."], "find",
        {"names": ["ParamType"], "only": "subtypes"}, ["Choice", "IntRange", "Tuple"]),
    Job("Is a package in the lock file?", "express", ["rg -n left-pad package-lock.json"], "grep",
        {"pattern": "left-pad", "path": "package-lock.json"}, []),
    Job("The same, as a query", "express", ["rg -n left-pad package-lock.json"], "open",
        {"path": "package-lock.json", "query": "left-pad"}, []),
    Job("Where an error message is", "click", ["rg -n 'is not a valid boolean' ."], "grep",
        {"pattern": "is not a valid boolean"}, ["types.py:611"]),
    Job("The same, in a known file", "click", ["rg -n -C2 'is not a valid boolean' click/types.py"], "search",
        {"handle": "click/types.py", "query": "is not a valid boolean"}, ["611", "self.fail("]),
    Job("29 matching lines", "click", [r"rg -n 'envvar\b' ."], "grep", {"pattern": r"envvar\b"}, ["self.envvar"]),
    Job("The function of each", "click", [r"rg -n 'envvar\b' .", r"rg -n '^\s*(class|def) ' click/core.py"], "grep",
        {"pattern": r"envvar\b"}, ["resolve_envvar_value", "get_help_record"]),
    Job("A function's body", "werkzeug", ["rg -n -A60 'def parse_range_header' ."], "repo",
        {"query": "parse_range_header"}, ["ds.Range(units, ranges)"]),
    Job("Its subclasses", "werkzeug", [r"rg -n 'class \w+\(.*Converter\)' ."], "find",
        {"names": ["BaseConverter"], "only": "subtypes"}, ["UUIDConverter", "FloatConverter"]),
    Job("A name that is not there", "werkzeug", ["rg -n url_quote_plus ."], "grep", {"pattern": "url_quote_plus"}, []),
    Job("An option in the manual", "fastify", ["rg -n -A12 '^#+ .bodyLimit' docs/Reference/Server.md"], "open",
        {"path": "docs/Reference/Server.md", "query": "bodyLimit"}, ["1048576"]),
    Job("A dependency's version", "fastify", ["jq .dependencies.pino package.json"], "expand",
        {"handle": "package.json", "anchors": ["/dependencies/pino"]}, ["^9"]),
    Job("Where an error message is", "cobra", ["rg -n 'unknown command %q' ."], "grep",
        {"pattern": "unknown command %q"}, ["args.go:36"]),
    Job("Who calls it", "cobra", [r"rg -n '\.mergePersistentFlags\(' ."], "find",
        {"names": ["mergePersistentFlags"], "only": "callers"}, ["command.go"]),
    Job("What implements a trait", "bytes", [r"rg -n 'impl.*\bBufMut for' src"], "find",
        {"names": ["BufMut"], "path": "src", "only": "subtypes"}, ["BytesMut", "Vec<u8>", "Box<T>"]),
    Job("A method's definitions", "spdlog", [r"rg -n 'void flush_\(' ."], "grep",
        {"pattern": r"void flush_\("}, ["null_sink.h"]),
    Job("The uses of a function", "spdlog", ["rg -nw should_log ."], "find",
        {"names": ["logger.should_log"]}, ["logger.h", "logger-inl.h"]),
]
HELD_OUT = [
    Job("A release in the changelog", "axios", [r"rg -n -A14 '^#+ \[1\.7\.4\]' CHANGELOG.md"], "expand",
        {"handle": "CHANGELOG.md", "anchors": ["1.7.4"]}, ["CVE-2024-39338"]),
    Job("The uses of a function", "axios", ["rg -nw buildFullPath lib"], "find",
        {"names": ["buildFullPath"], "path": "lib"}, ["http.js", "Axios.js", "resolveConfig.js"]),
    Job("A dependency's version", "axios", ["rg -n follow-redirects package.json"], "search",
        {"handle": "package.json", "query": "follow-redirects", "context": 0}, ["^1.15.6"]),
    Job("Where an error message is", "pluggy", ["rg -n 'Plugin name already registered' ."], "grep",
        {"pattern": "Plugin name already registered"}, ["_manager.py:141"]),
    Job("A method's body", "pluggy", ["rg -n -A50 'def _verify_hook' ."], "expand",
        {"handle": ".", "anchors": ["_verify_hook"]}, ["historic incompatible"]),
    Job("Who calls it", "logrus", [r"rg -n '\.getBufferPool\(' ."], "find",
        {"names": ["getBufferPool"], "only": "callers"}, ["entry.go", "235"]),
    Job("What implements an interface", "logrus", [r"rg -n '\) Format\(' ."], "find",
        {"names": ["Formatter"], "only": "subtypes"}, ["JSONFormatter", "TextFormatter"]),
    Job("Its subclasses", "monolog", [r"rg -n 'implements.*FormatterInterface|extends \w+Formatter' ."], "find",
        {"names": ["FormatterInterface"], "only": "subtypes"}, ["FlowdockFormatter", "LogglyFormatter"]),
    Job("A file's structure", "log", [r"rg -n '^\s*(pub )?(fn|struct|enum|trait|impl)\b' src/lib.rs"], "open",
        {"path": "src/lib.rs", "detail": "names"}, ["LevelFilter", "set_max_level"]),
    Job("Every mention of a name", "log", ["rg -nw set_max_level src"], "grep",
        {"pattern": r"\bset_max_level\b", "path": "src"}, ["pub fn set_max_level"]),
]
# fmt: on


def measure() -> tuple[Table, Table]:
    jobs, rows = [*TUNING, *HELD_OUT], {}
    for project, fetch in _FETCH.items():
        with scratch() as box:
            subprocess.run(fetch, shell=True, cwd=box.work, check=True, capture_output=True)
            box.work /= "tree"
            with box.server(*SKIMFOLD, "serve") as call:
                for number, job in enumerate(jobs):
                    if job.project == project:
                        rows[number] = compare(job, box.work, call(f"skim_{job.tool}", job.arguments))
    table = [rows[number] for number in range(len(jobs))]
    return table[: len(TUNING)], table[len(TUNING) :]


def compare(job: Job, tree: Path, reply: str) -> dict[str, str]:
    environment = os.environ | {"PATH": f"{os.path.dirname(find_ripgrep() or '')}{os.pathsep}{os.environ['PATH']}"}
    runs = (subprocess.run(one, shell=True, cwd=tree, env=environment, capture_output=True) for one in job.commands)
    printed = "".join(run.stdout.decode() for run in runs)
    printed = "".join(line.removeprefix("./") for line in printed.splitlines(keepends=True))
    for text in (printed, reply):
        if missing := [words for words in job.answer if words not in text]:
            raise SystemExit(f"{job.title} ({job.project}): {missing} is not in\n{text}")
    theirs, ours, calls = count(printed), count(reply), len(job.commands)
    return {
        "Job": job.title,
        "Project": job.project,
        "rg, sed, jq": str(theirs) if calls == 1 else f"{theirs} in {calls} calls",
        "skimfold": f"**{ours}**" if ours > theirs + _HEADER_TOKENS and calls == 1 else str(ours),
        "Tool": job.tool,
    }
