"""Says which hooks of the user's were found in one client, and what skimfold does about each."""

import json
from collections.abc import Iterator
from pathlib import Path

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import shown
from skimfold.clients.doctor.finding import Finding
from skimfold.clients.hooks.others import present_hooks
from skimfold.clients.permissions.user_hooks import UserHook
from skimfold.store.home import Home

_CALLS = {"read": "reads", "run": "commands", "edit": "edits"}


def check_hooks(home: Home, client: Client, cwd: Path) -> Iterator[Finding]:
    for hook in present_hooks(client, cwd):
        where = "" if hook.name == shown(hook.file) else f" in {shown(hook.file)}"
        calls = ", ".join(name for kind, name in _CALLS.items() if kind in hook.kinds)
        name, moment = json.dumps(hook.name, ensure_ascii=False), "before" if hook.is_before else "after"
        found = f"your hook {name}{where} runs {moment} {calls}"
        if effects := list(_effects(client, hook)):
            verb = "refuse them" if hook.is_before else "change their results"
            remedy = f"if it does not, add that quoted text to the list trust.hooks in {shown(home.config)}"
            yield Finding("note", f"{found} and may {verb}, so {'; '.join(effects)}", remedy)
        else:
            excuse = f": {hook.excuse}" if hook.excuse else ""
            unseen = "; it does not run for skim_patch" if "edit" in hook.kinds - hook.sees_ours else ""
            yield Finding("ok", f"{found}, and limits nothing{excuse}{unseen}")


def _effects(client: Client, hook: UserHook) -> Iterator[str]:
    closed = hook.guarded - hook.sees_ours
    if "read" in closed:
        yield "skimfold's tools open no file"
    elif "edit" in closed:
        yield "skim_patch refuses"
    if closed & {"read", "run"}:
        yield "skim_run is off"
    if client.hooks and "read" in hook.guarded:
        yield "reads get no outline"
    if client.hooks and hook.guarded and not hook.is_before:
        yield "long output is not folded" if hook.precedes_us else "those results are not trimmed"
