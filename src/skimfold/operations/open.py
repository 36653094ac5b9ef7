"""skim_open."""

import os

from skimfold.core.regions import Detail, Request
from skimfold.core.render import VIEW_BUDGET
from skimfold.operations.call import Call, Reply
from skimfold.operations.show import first_view
from skimfold.operations.sources import snapshot_of


def open_path(
    call: Call, path: str, query: str = "", detail: Detail = "auto", encoding: str = "", budget: int = VIEW_BUDGET
) -> Reply:
    if os.path.isdir(call.workspace.access.locate(path)):
        from skimfold.operations.repo.repo import repo

        return repo(call, path=path, query=query, budget=budget)
    return first_view(snapshot_of(call, path, encoding), Request(budget, detail, query, check=call.check))
