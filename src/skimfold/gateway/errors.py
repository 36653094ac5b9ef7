"""Failures of upstream servers and of the embedding model."""

from skimfold.core.errors import SkimError


class UpstreamError(SkimError):
    """An upstream server cannot be reached, or failed during a request."""


class ModelError(SkimError):
    """The embedding model cannot be downloaded or loaded."""
