"""Hides what may be a secret in a URL or a command line. In doubt it hides: the text is only a label."""

import re

MASK = "***"
SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|bearer|session|(?<![a-z])pat(?![a-z])")

_URL = re.compile(r"(?P<scheme>\w{1,20}://)(?P<user>[^/\s]*@)?(?P<place>[^?#\s]*)(?P<query>[?#]\S*)?")
# A long run of letters with a digit in it is far more often a key than a name.
_KEY_LIKE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z\d]{16})[\w-]{20,}")

_MAX_COMMAND_CHARS = 2000
_HERE_DOCUMENT = re.compile(r"""<<|@['"]\r?\n""")  # the second is PowerShell's
# What ends a command, or a word with its quotes, substitutions and lists. One that is not closed runs to the end.
_PIECE = re.compile(
    r"""(?P<end>[;|&\n])|(?:'[^']*'?|"(?:\\.|[^"])*"?|`[^`]*`?|(?<=[$=@])\([^)]*\)?|\\.|[^\s;|&'"`])+""", re.DOTALL
)
_FILE_NAME = re.compile(r"[^:=]*(?:[/\\][^:=]*|\.\w{1,4})")
_TAKES_VALUES = re.compile(r"(?i)echo|printf|setx|setenv|htpasswd|(?:set|add)-content|write-\w+|\S*securestring|\W?=")
# Programs whose short options take a password.
_LOGS_IN = re.compile(
    r"(?i)mysql\w*|mariadb|mongo\w*|redis-cli|sqlcmd|sshpass|ldap\w+|login|curl|(?:un)?zip|7z|security"
)
_LOGIN_OPTION = re.compile(r"-[a-zA-Z]{0,3}?[pPauUwbdH]|--(?:proxy-)?user|--data\S*|--header")


def mask_urls(text: str) -> str:
    def masked(url: re.Match[str]) -> str:
        user, query = f"{MASK}@" if url["user"] else "", f"?{MASK}" if url["query"] else ""
        return f"{url['scheme']}{user}{mask_keys(url['place'])}{query}"

    return _URL.sub(masked, text)


def mask_keys(text: str) -> str:
    return _KEY_LIKE.sub(MASK, text)


def mask_command(command: str) -> str:
    """Without here-documents, assigned values, quoted text, and whatever follows a word such as `--password`.

    An ordinary path passes unchanged.
    """
    kept, *documents = _HERE_DOCUMENT.split(command[:_MAX_COMMAND_CHARS], maxsplit=1)
    out, position, hides_rest, logs_in, is_first = [], 0, False, False, True
    for piece in _PIECE.finditer(kept):
        word, blanks, position = piece[0], kept[position : piece.start()], piece.end()
        if piece["end"] or (hides_rest and word[0] == ">"):
            out.append(blanks + word)
            hides_rest, logs_in, is_first = False, False, bool(piece["end"])
        elif hides_rest:
            out.append("" if out[-1].endswith(MASK) else blanks + MASK)
        elif logs_in and (option := _LOGIN_OPTION.match(word)):
            out.append(blanks + option[0].partition("=")[0] + MASK * (word != option[0] or "=" in word))
            hides_rest = True
        else:
            out.append(blanks + (shown := _masked_word(word, is_first)))
            name = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
            names_secret = shown == word and SECRET_NAME.search(word) and not _FILE_NAME.fullmatch(word)
            hides_rest = bool(names_secret or _TAKES_VALUES.fullmatch(name) or word.endswith("="))
            logs_in, is_first = logs_in or bool(_LOGS_IN.fullmatch(name)), False
    return "".join(out) + f" <<{MASK}" * bool(documents)


def _masked_word(word: str, is_first: bool) -> str:
    if (url := _URL.fullmatch(word.strip("'\""))) and "@" not in url["place"] + (url["query"] or ""):
        return mask_urls(url[0])
    if assigned := re.match(r"[\w$:.+/\[\]-]*=", word):
        return mask_keys(assigned[0]) + MASK
    is_quoted = word[0] in "'\"" or word[-1] in "'\""
    is_text = is_quoted and (is_first or re.search(r"[\s:{(]", word))
    name, colon, _ = word.partition(":")
    has_value = re.search(r"=|:.*@", word) or (colon and SECRET_NAME.search(name) and not _FILE_NAME.fullmatch(name))
    return MASK if is_text or has_value else mask_keys(word)
