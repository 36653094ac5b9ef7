"""OpenCode's permissions: rules in order, of which the last that matches a tool and its argument decides."""

import fnmatch
import functools
import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from skimfold.clients.editing.values import merged, table_at
from skimfold.clients.journal.draft import Draft
from skimfold.clients.journal.records import Addition
from skimfold.clients.permissions.files import RulesFile
from skimfold.clients.permissions.limits import COMMAND_RULES, FILE_RULES, Limits
from skimfold.core import jsonc
from skimfold.operations.path_rules import REPOSITORY
from skimfold.store.settings import RuleSet


class _Rule(NamedTuple):
    tool: str
    pattern: str
    action: str  # allow, ask or deny


_DEFAULTS = (
    _Rule("read", "*.env", "ask"),
    _Rule("read", "*.env.*", "ask"),
    _Rule("read", "*.env.example", "allow"),
)
_TOOLS = (
    *("read", "edit", "bash", "external_directory", "glob", "grep", "list", "lsp", "task", "subagent", "skill"),
    *(
        "todowrite",
        "todoread",
        "question",
        "webfetch",
        "websearch",
        "codesearch",
        "doom_loop",
        "plan_enter",
        "plan_exit",
    ),
)
_SAME_AS = {"write": "edit", "patch": "edit", "multiedit": "edit", "apply_patch": "edit", "shell": "bash"}
_OUR_TOOLS = ("skimfold_skim_run", "skimfold_skim_patch")


def read_opencode(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        limits.check_names(file, ("permission", "permissions"))
    config = _config(files)
    own = list(_rules(config))
    servers = ["skimfold", *table_at(config, "mcp"), *table_at(config, "mcp", "servers")]
    for tool, _, action in own:
        is_for_a_server = tool.startswith(tuple(servers)) or tool.endswith("_*")  # perhaps another project's
        is_known = is_for_a_server or any(fnmatch.fnmatchcase(name, tool) for name in _TOOLS)
        if action != "allow" and not (is_known and action in ("ask", "deny")):
            limits.not_understood(f"permission.{tool}")

    def patterns(tool: str, rules: list[_Rule], passing: tuple[str, ...] = ("allow",)) -> list[str]:
        found = [
            "!" * (rule.action in passing) + rule.pattern for rule in rules if fnmatch.fnmatchcase(tool, rule.tool)
        ]
        return found[max((at for at, each in enumerate(found) if each in ("*", "!*")), default=0) :]

    def forbids(tool: str) -> bool:
        beyond_defaults = [rule for rule in own if rule not in (*_DEFAULTS, _Rule("external_directory", "*", "ask"))]
        return not all(each.startswith("!") for each in patterns(tool, beyond_defaults))

    if forbids("bash"):
        limits.obstacles.add(COMMAND_RULES)
    if forbids("read") or forbids("external_directory"):  # its own shell gets round the defaults
        limits.obstacles.add(FILE_RULES)
    rules, inside = [*_DEFAULTS, *own], f"!{REPOSITORY}/*"
    limits.add("permission.read", patterns("read", rules), syntax="wildcards", binds_shell=False)
    # By default it asks about every outside path, which is the limit that any client's server has.
    outside = [*patterns("external_directory", rules), inside]
    limits.openings.append(RuleSet("", ["*", *outside], "write", "wildcards"))
    refused = patterns("external_directory", [rule for rule in rules if rule[1:] != ("*", "ask")])
    limits.add("permission.external_directory", [*refused, inside], syntax="wildcards", binds_shell=False)
    # It asks before each skim_patch, which meets a rule that says to ask.
    limits.add("permission.edit", patterns("edit", rules, ("allow", "ask")), on="write", syntax="wildcards")


def ask_first(config: Draft, files: list[RulesFile]) -> list[Addition]:
    """OpenCode runs every MCP tool unasked. These make it ask, unless the user has a rule of their own for the tool.

    Ours comes last, so it is added only where it cannot lift a denial.
    """
    content = config.document.value
    if isinstance(content.get("permission"), str):
        return []  # one word for everything, which has no room for ours
    is_second_version = isinstance(content.get("permissions"), list) or "servers" in table_at(content, "mcp")
    rules, additions = list(_rules(_config([file for file in files if not file.project]))), []
    for tool in _OUR_TOOLS:
        if is_second_version:
            item = {"action": tool, "resource": "*", "effect": "ask"}
            addition = Addition("item", ["permissions"], item, f"permissions: ask before {tool}")
        else:
            addition = Addition("member", ["permission", tool], "ask", f"permission.{tool}: ask", enforced=False)
        is_ours = any(map(addition.is_same, config.journal.additions))
        others = [
            rule for rule in rules if fnmatch.fnmatchcase(tool, rule.tool) and not (is_ours and rule.tool == tool)
        ]
        if not others or others[-1] == _Rule("*", "*", "allow"):
            additions.append(addition)
    return additions


def _config(files: list[RulesFile]) -> dict[str, Any]:
    """All files as one. Tables are merged key by key, and the second version's lists are joined."""
    contents = [file.content for file in files if not file.is_managed] + [_from_variable("OPENCODE_CONFIG_CONTENT")]
    contents += [file.content for file in files if file.is_managed]
    contents += [{"permission": _from_variable("OPENCODE_PERMISSION")}]
    tables = [each | {"permission": _as_table(each.get("permission"))} for each in contents]
    lists = [_as_list(each.get("permissions")) for each in contents]
    return functools.reduce(merged, tables) | {"permissions": [rule for each in lists for rule in each]}


def _from_variable(name: str) -> dict[str, Any]:
    try:
        return table_at(jsonc.loads(os.environ.get(name) or "{}"))
    except (json.JSONDecodeError, RecursionError):  # OpenCode passes over it too
        return {}


def _rules(config: dict[str, Any]) -> Iterator[_Rule]:
    """The general rules and then the default agent's. A server cannot tell which agent is calling."""
    name = str(config.get("default_agent") or "build")
    for scope in (config, *(table_at(config, key, name) for key in ("agent", "agents", "mode"))):
        switches = {tool: "allow" if on else "deny" for tool, on in table_at(scope, "tools").items()}
        for tool, value in merged(switches, _as_table(scope.get("permission"))).items():
            for pattern, action in _as_table(value).items():
                yield _Rule(_SAME_AS.get(tool, tool), pattern, str(action))
        for rule in map(table_at, _as_list(scope.get("permissions"))):
            tool = str(rule.get("action"))
            yield _Rule(_SAME_AS.get(tool, tool), str(rule.get("resource", "*")), str(rule.get("effect")))


def _as_table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is None else {"*": value}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
