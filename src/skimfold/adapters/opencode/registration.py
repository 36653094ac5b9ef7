"""The plugin, as it is installed."""

from skimfold.adapters.installing import Change, Installation, own_file, script


def changes(installation: Installation) -> list[Change]:
    source = script("opencode/skimfold.js", [*installation.program, "hook", "opencode"])
    return [own_file(installation.folder / "plugins" / "skimfold.js", source, "the plugin that trims tool results")]
