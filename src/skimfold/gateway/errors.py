"""Failures of upstream servers and of the embedding model."""

from skimfold.core.errors import SkimError

MAX_REASON_CHARS = 400


class UpstreamError(SkimError):
    """An upstream server cannot be reached, or failed during a request."""


class ModelError(SkimError):
    """The embedding model cannot be downloaded or loaded."""


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def silence_sdk_logs() -> None:
    """The SDK's client logs a traceback for each failure that the gateway reports in its own words."""
    import logging

    for name in ("mcp.client", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
