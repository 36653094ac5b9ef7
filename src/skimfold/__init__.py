"""Small, verbatim views of large files, repositories and command output. See `Session`."""

__version__ = "0.3.0"

TYPE_CHECKING = False  # not from `typing`: a hook imports this file, and has no time for that module
if TYPE_CHECKING:
    from skimfold.api import Reply, Session, SkimError, Trimmer, Verdict

__all__ = ["Reply", "Session", "SkimError", "Trimmer", "Verdict", "__version__"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'skimfold' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module("skimfold.api"), name)
