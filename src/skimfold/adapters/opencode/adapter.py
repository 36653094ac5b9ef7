"""The plugin sends nothing but requests for trimming, which `skimfold.clients.hook` answers itself."""


def answer(_event: object, _fold_with: str) -> None:
    return None
