"""What can go wrong while a client is set up."""

from skimfold.core.errors import SkimError


class ConfigError(SkimError):
    """A client's file cannot be read, understood or written. It is left as it was."""


class ChangedMeanwhileError(ConfigError):
    """Another program wrote a file between our reading and our writing it."""


class UnmovableError(SkimError):
    """A server would lose something behind the gateway. The message completes "left in place: ..."."""


class ParseError(SkimError):
    """Text is not valid in its format."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
