"""The extension's requests. A small read is passed without importing the rest."""

from skimfold.adapters.hook import is_large_whole_read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skimfold.adapters.hook import Json


def answer(request: "Json", _fold_with: str) -> "Json | None":
    arguments = request["input"]
    is_plain_read = request["tool"] == "read" and not arguments.get("action")
    if is_plain_read and not is_large_whole_read(request["cwd"], arguments["path"], arguments, "PI_SKIM", "SKIM"):
        return None
    from skimfold.adapters.pi import requests

    return requests.answer(request)
