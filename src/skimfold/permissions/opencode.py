"""OpenCode's permissions: rules in order, of which the last that matches a tool and its argument decides."""

import fnmatch
import functools
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from skimfold.permissions.config import ParseError, as_list, find, merged, parse, table_at
from skimfold.permissions.rules import COMMAND_RULES, FILE_RULES, Limits, RulesFile
from skimfold.store.settings import REPOSITORY, RuleSet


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
    *("read", "edit", "bash", "external_directory", "glob", "grep", "list", "lsp", "skill", "execute"),
    *("task", "subagent", "todowrite", "todoread", "question", "doom_loop", "plan_enter", "plan_exit"),
    *("webfetch", "websearch", "codesearch"),
)
_SAME_AS = {"write": "edit", "patch": "edit", "multiedit": "edit", "apply_patch": "edit", "shell": "bash"}
_OUR_TOOLS = ("skimfold_skim_run", "skimfold_skim_patch")
_READ_ONLY_AGENTS = ("plan", "explore")  # built in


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
        matching = [rule for rule in rules if fnmatch.fnmatchcase(tool, rule.tool)]
        found = [f"!{rule.pattern}" if rule.action in passing else rule.pattern for rule in matching]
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
    # A server cannot tell which agent calls, so files that are kept from any one by name are kept from all.
    for name in _agents(config):
        named = [rule for rule in _agent_rules(config, name) if rule.pattern != "*" and rule not in _DEFAULTS]
        for tool, last in (("read", []), ("external_directory", [inside])) if name != _default_agent(config) else ():
            what = f"permission.{tool} for the agent {name}"
            limits.add(what, [*patterns(tool, named), *last], syntax="wildcards", binds_shell=False)


def refuse_unasked_edits(files: list[RulesFile], limits: Limits) -> None:
    """OpenCode's rule to ask before an edit is met only if it asks before skim_patch, as `install` has it do."""
    rules = rules_in_force(files)
    ours = [rule.action for rule in rules if fnmatch.fnmatchcase("skimfold_skim_patch", rule.tool)]
    if not ours or ours[-1] == "allow":
        edits = [rule for rule in rules if fnmatch.fnmatchcase("edit", rule.tool)]
        patterns = [f"!{rule.pattern}" if rule.action == "allow" else rule.pattern for rule in edits]
        what = "permission.edit, which asks first, as OpenCode does not for skim_patch"
        limits.add(what, patterns, on="write", syntax="wildcards", binds_shell=False)


def rules_for_us(files: list[RulesFile], tools: list[str]) -> Iterator[tuple[str, str, str, list[_Rule]]]:
    """An agent or "", one of our tools, what should happen to it, and the rules that already speak of it.

    OpenCode runs every MCP tool unasked, so it should ask about those that run or edit. An agent that may not edit, run
    or read should be denied our tools that do.
    """
    config = _config(files)
    wanted = [("", tool, "ask") for tool in _OUR_TOOLS]
    wanted += [(name, tool, "deny") for name in _agents(config) for tool in _denied_to(config, name, tools)]
    for agent, tool, action in wanted:
        rules = _agent_rules(config, agent) if agent else _rules(config)
        yield agent, tool, action, [rule for rule in rules if fnmatch.fnmatchcase(tool, rule.tool)]


def _denied_to(config: dict[str, Any], agent: str, tools: list[str]) -> list[str]:
    """Those of our tools that would do what an agent may not. The server itself applies the default agent's rules."""
    own = [] if agent == _default_agent(config) and agent not in _READ_ONLY_AGENTS else _agent_rules(config, agent)
    rules = [*([_Rule("edit", "*", "deny")] if agent in _READ_ONLY_AGENTS else []), *own]

    def denies(tool: str, patterns: str = "*") -> bool:
        found = [
            rule
            for rule in rules
            if fnmatch.fnmatchcase(tool, rule.tool) and fnmatch.fnmatchcase(rule.pattern, patterns)
        ]
        start = max((at for at, rule in enumerate(found) if rule.pattern == "*"), default=0)
        return any(rule.action == "deny" for rule in found[start:])

    if denies("read", "[*]"):
        return tools
    return [tool for tool, like in zip(_OUR_TOOLS, ("bash", "edit"), strict=True) if denies(like)]


def rules_in_force(files: list[RulesFile]) -> list[_Rule]:
    return list(_rules(_config(files)))


def _config(files: list[RulesFile]) -> dict[str, Any]:
    """All files as one. Tables are merged key by key, and the second version's lists are joined."""
    # Its config folders, which hold the agents, come after the files at the top of a project.
    files = sorted(files, key=lambda file: file.path.suffix == ".md" or file.path.parent.name == ".opencode")
    contents = [file.content for file in files if not file.is_managed] + [_from_variable("OPENCODE_CONFIG_CONTENT")]
    contents += [file.content for file in files if file.is_managed]
    contents += [{"permission": _from_variable("OPENCODE_PERMISSION")}]
    agents: dict[str, list[dict[str, Any]]] = {}
    for table in (table_at(each, key) for each in contents for key in ("agent", "agents", "mode")):
        for name in table:
            agents.setdefault(name, []).append(table_at(table, name))
    return _joined(contents) | {"agent": {name: _joined(scopes) for name, scopes in agents.items()}}


def _joined(scopes: list[dict[str, Any]]) -> dict[str, Any]:
    tables = [each | {"permission": _as_table(each.get("permission"))} for each in scopes]
    lists = [as_list(each.get("permissions")) for each in scopes]
    return functools.reduce(merged, tables) | {"permissions": [rule for each in lists for rule in each]}


def _from_variable(name: str) -> dict[str, Any]:
    try:
        return parse(os.environ.get(name, ""), "json")
    except ParseError:  # OpenCode passes over it too
        return {}


def _rules(config: dict[str, Any]) -> Iterator[_Rule]:
    """The general rules and then the default agent's. A server cannot tell which agent is calling."""
    yield from _rules_in(config)
    yield from _agent_rules(config, _default_agent(config))


def _default_agent(config: dict[str, Any]) -> str:
    return str(config.get("default_agent") or "build")


def _agents(config: dict[str, Any]) -> list[str]:
    names = dict.fromkeys([*_READ_ONLY_AGENTS, *table_at(config, "agent")])
    return [name for name in names if not any(find(config, ("agent", name, key)) for key in ("disable", "disabled"))]


def _agent_rules(config: dict[str, Any], name: str) -> Iterator[_Rule]:
    return _rules_in(table_at(config, "agent", name))


def _rules_in(scope: dict[str, Any]) -> Iterator[_Rule]:
    switches = {tool: "allow" if on else "deny" for tool, on in table_at(scope, "tools").items()}
    for tool, value in merged(switches, _as_table(scope.get("permission"))).items():
        for pattern, action in _as_table(value).items():
            yield _Rule(_SAME_AS.get(tool, tool), pattern, str(action))
    for rule in map(table_at, as_list(scope.get("permissions"))):
        tool = str(rule.get("action"))
        yield _Rule(_SAME_AS.get(tool, tool), str(rule.get("resource", "*")), str(rule.get("effect")))


def _as_table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is None else {"*": value}
