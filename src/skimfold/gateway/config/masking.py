"""Keeps the secrets of a server's entry out of what is printed or sent to a model."""

import re
from typing import Any

from skimfold.gateway.config.entries import Launch

MASK = "***"
SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|bearer|session|(?<![a-z])pat(?![a-z])")

_URL = re.compile(r"(?P<scheme>\w{1,20}://)(?P<user>[^/\s]*@)?(?P<place>[^?#\s]*)(?P<query>[?#]\S*)?")
# A long run of letters with a digit in it is far more often a key than a name.
_KEY_LIKE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z\d]{16})[\w-]{20,}")
_ONLY_A_VARIABLE = re.compile(r"(?:Bearer )?\$\{(?:env:)?\w+\}")
_NAMED_VALUE = re.compile(r"""([\w-]+)["']?\s*(?:=|:(?!//))\s*""")
_MIN_SECRET_CHARS = 6  # a shorter value would also match ordinary words


def masked_entry(entry: Any) -> Any:
    """An entry for display. Every value of `env` and `headers` is hidden, since a name does not say what it holds."""
    if not isinstance(entry, dict):
        return _masked_value("", entry)
    return {
        key: {name: _hidden(item) for name, item in value.items()}
        if key in ("env", "headers") and isinstance(value, dict)
        else _masked_value(key, value)
        for key, value in entry.items()
    }


def without_secrets(text: str, launch: Launch) -> str:
    """Text that a server or its transport produced, without the secrets that it was given."""
    named = {**launch.env, **launch.oauth, "PWD": "", "OLDPWD": ""}  # those two are folders
    values = [value for name, value in named.items() if SECRET_NAME.search(name)]
    values += [value.rpartition(" ")[2] for value in launch.headers.values()]
    values += [arg for arg, shown in zip(launch.args, _masked_list(launch.args), strict=True) if shown == MASK]
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _MIN_SECRET_CHARS:
            text = text.replace(value, MASK)
    return mask_urls(text)


def mask_urls(text: str) -> str:
    def masked(url: re.Match[str]) -> str:
        user, query = f"{MASK}@" if url["user"] else "", f"?{MASK}" if url["query"] else ""
        return f"{url['scheme']}{user}{mask_keys(url['place'])}{query}"

    return _URL.sub(masked, text)


def mask_keys(text: str) -> str:
    return _KEY_LIKE.sub(MASK, text)


def _hidden(value: Any) -> Any:
    return value if isinstance(value, str) and _ONLY_A_VARIABLE.fullmatch(value) else MASK


def _masked_value(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return masked_entry(value)
    if isinstance(value, list):
        return _masked_list(value)
    if SECRET_NAME.search(name):
        return _hidden(value)
    if not isinstance(value, str):
        return value
    value = mask_urls(value)
    for named in _NAMED_VALUE.finditer(value):
        if SECRET_NAME.search(named[1]):
            value = value[: named.end()] + _hidden(value[named.end() :])
            break
    return mask_keys(value)


def _masked_list(items: list[Any] | tuple[str, ...]) -> list[Any]:
    """An argument takes its meaning from the option before it."""
    options = ["", *(item if re.fullmatch(r"-[\w-]+", str(item)) else "" for item in items)]
    return [_masked_value(str(option), item) for option, item in zip(options, items, strict=False)]
