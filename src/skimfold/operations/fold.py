"""Folds output that some other program made."""

from collections.abc import Mapping
from typing import Any

from skimfold.core.regions import Note, Request
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.snapshot import Origin
from skimfold.operations.call import Call, Reply
from skimfold.operations.parameters import Param, checked
from skimfold.operations.show import view_output
from skimfold.operations.tools import BUDGET, QUERY
from skimfold.store.spool import Spool

PARAMS = (QUERY, BUDGET, Param("exit_code", "integer", "how the command ended, if that is known", minimum=-(2**31)))
# Whoever reads this view may never have seen the tool list.
EXPAND_HINT = Note("for folded lines use skim_expand, or: skimfold expand HANDLE L120-180")


def fold(call: Call, spool: Spool, arguments: Mapping[str, Any], notes: tuple[str, ...] = ()) -> Reply:
    values = checked(PARAMS, arguments, "fold")
    code = values.get("exit_code")
    origin = Origin("output", "standard input", "input" if code is None else f"exit {code}", notes)
    failed = None if code is None else code != 0
    request = Request(values.get("budget", VIEW_BUDGET), query=values.get("query", ""), failed=failed)
    reply = call.recorded("fold", lambda: view_output(call, origin, spool, request, [EXPAND_HINT]), origin.source)
    return reply._replace(exit_code=code)
