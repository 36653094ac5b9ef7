"""The extension, as it is installed."""

from skimfold.adapters.installing import Change, Installation, own_file, script


def changes(installation: Installation) -> list[Change]:
    source = script("pi/skimfold.ts", [*installation.program, "hook", "pi"])
    label = "the extension that trims tool results and takes over read and grep"
    return [own_file(installation.folder / "extensions" / "skimfold.ts", source, label)]
