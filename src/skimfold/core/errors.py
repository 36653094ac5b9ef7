"""Every failure that skimfold expects. A message says what happened and what to try."""


class SkimError(Exception):
    """Base of all errors that a caller can act on."""


class UsageError(SkimError):
    """An argument is missing, unknown or of the wrong kind."""


class SourceError(SkimError):
    """A file or command cannot be read as text."""


class AccessError(SkimError):
    """The root folder, a deny rule or a switch forbids the request."""


class ReachError(AccessError):
    """A path lies outside all that the client is known to have opened."""


class HandleError(SkimError):
    """A handle is unknown or expired, or its content is gone."""


class AnchorError(SkimError):
    """An anchor names nothing in its snapshot."""


class NothingAroundError(AnchorError):
    """An anchor such as `@388` names a line that no definition holds."""


class PatchError(SkimError):
    """A patch was refused or failed. The message says if the file was touched."""


class StoreError(SkimError):
    """The state folder cannot be read or written."""


class SettingsError(SkimError):
    """A settings file or variable is malformed."""


class CancelledError(SkimError):
    """The caller gave up on the call."""


class UnreadableError(Exception):
    """A reader declines text of its kind that is malformed or past a limit. The message goes into a note."""
