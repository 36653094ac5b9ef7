"""Tells a project's own source from its tests, docs, examples, vendored or generated code, and secrets."""

import functools
import re
from typing import Literal

Role = Literal["source", "test", "docs", "example", "vendored", "generated", "stub", "data"]

# Inside these, folders are the packages of the product, which may be called anything: `com/example`, `src/docs`.
_OUTSIDE_SOURCE = r"^(?:(?!(?:src|lib|java|kotlin)/)[^/]*/)*?"
_ANYWHERE = r"(?:^|/)"
_FOLDERS: list[tuple[Role, str, str]] = [
    (
        "vendored",
        _ANYWHERE,
        r"_?vendor(?:ed)?|third[-_]?party|3rdparty|node_modules|site-packages|extern(?:als)?|\.?venv",
    ),
    ("vendored", _OUTSIDE_SOURCE, r"_?deps|bower_components"),
    ("generated", _ANYWHERE, r"single[-_]?(?:include|header)s?|amalgamat(?:ed|ion)"),
    ("generated", _ANYWHERE, r"generated|__generated__|__snapshots__|\w[\w.]*\.egg-info"),
    ("generated", "^", r"dist|build/lib[^/]*"),
    ("test", _ANYWHERE, r"tests|__tests__|__mocks__|__fixtures__|test[-_]?(?:suite|data|cases)|e2e|[\w.-]+[-_.]tests?"),
    ("test", _ANYWHERE, r"src/(?-i:test|[a-z]+Test)"),
    ("test", _OUTSIDE_SOURCE, r"(?:unit|integration)[-_]?tests?|fuzz(?:ers?|ing)?|regress(?:ion)?"),
    ("test", "^", r"test|testing|t|specs?|fixtures"),  # deeper down, these may be a library's own tools for testing
    ("docs", _OUTSIDE_SOURCE, r"docs?|documentation|\.github|man|manuals?|(?:api|java)docs?|release[-_]?notes"),
    ("docs", "^", r"\.changeset|changelog(?:s|\.d|_unreleased)|website"),
    ("example", _OUTSIDE_SOURCE, r"examples?|samples?|demos?|tutorials?|galleries|(?:\w+_)?bench(?:es|marks?)?"),
]
_LOCK_FILE = r".*(?:[.-]lock(?:b|file|\.json|\.ya?ml|\.hcl)?|shrinkwrap\.json|go\.sum|Package\.resolved)"
_NAMES: dict[Role, str] = {
    "generated": rf"{_LOCK_FILE}|.*(?:[.-]min\.(?:js|css)|\.map|\.snap|_pb2\w*\.pyi?|\.pb\.\w+"
    r"|[._](?:generated|gen|g|designer|amalgamated)\.\w+|\.(?:bundle|umd)\.js|\.prebuilt)"
    r"|configure|aclocal\.m4|ltmain\.sh|config\.(?:guess|sub)",
    "test": r"test_.*|tests\.\w+|conftest\.py|.*[._-](?:tests?|spec|unittest)\.\w+|(?-i:[A-Z]\w*[a-z]Tests?\.\w+)",
    "stub": r".*\.(?:pyi|d\.[cm]?ts)",  # they repeat every name of the file that has the code
    "docs": r".*\.(?:md|mdx|markdown|rst|adoc|rdoc|tex|texi|pod|ronn|\d(?:\.in)?)|(?!cmakelists|requirements).*\.txt"
    r"|(?:readme|changelog|changes|history|news|licen[sc]e|copying|authors|notice|todo|release[-_]?notes)(?:[-_]\w+)?"
    r"|(?-i:README)\..*",
    "data": r".*\.(?:json[lc5]?|csv|tsv|xml|svg|pot?|ipynb|log|dat|patch|diff|ya?ml|toml|ini|cfg|properties)"
    r"|pkg-info|metadata|record",
}
_SECRET_NAME = re.compile(
    r"(?!.*[.-](?:example|sample|template|tpl|dist|defaults|schema|pub)(?:\.\w+)?$)"
    r"(?:\.env(?:rc|[._-].*)?|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*|\.bak|\.old)?"
    r"|[._](?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|s3cfg|dockercfg|my\.cnf)"
    r"|\.?(?:credentials|secrets|kubeconfig)|[\w-]*(?:(?:deploy|private|ssh|host)[_-]key|_(?:rsa|ed25519)(?:_key)?)"
    r"|\.?(?:credentials|secrets?|client_secret[^/]*|service[-_]?account[^/]*key[^/]*)(?:\.\w+)?"
    r"\.(?:json|ya?ml|toml|ini|properties|tfvars)|service[-_]?account\.json"
    r"|.*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup))",
    re.IGNORECASE,
)
_SECRET_PLACE = re.compile(r"(?:^|/)\.(?:ssh/|gnupg/|kube/config$|docker/config\.json$|aws/(?:sso|cli)/cache/)")
_IN_FOLDER = [(role, re.compile(f"{where}(?:{names})/", re.IGNORECASE)) for role, where, names in _FOLDERS]
_NAMED = {role: re.compile(names, re.IGNORECASE) for role, names in _NAMES.items()}


def role_of(path: str) -> Role:
    """By its path alone, relative to the folder that was asked about."""
    folder, slash, name = path.rpartition("/")
    if role := _role_of_folder(folder + slash):
        return role
    if "/test/" in path and not name.endswith(".py"):  # a package of a monorepo; in Python, as often a public module
        return "test"
    return next((role for role, pattern in _NAMED.items() if pattern.fullmatch(name)), "source")


def is_lock_file(path: str) -> bool:
    return bool(re.fullmatch(_LOCK_FILE, path))


def is_generated(path: str) -> bool:
    """Whether a tool wrote the file or copied it in, be it among tests or docs."""
    by_name = _NAMED["generated"].fullmatch(path.rpartition("/")[2])
    return bool(by_name) or "/dist/" in path or role_of(path) in ("generated", "vendored")


def holds_secrets(path: str) -> bool:
    """Whether files so named usually hold keys or passwords. Those are read only when asked for by their path."""
    in_dot_folder = path.startswith(".") or "/." in path
    return bool(_SECRET_NAME.fullmatch(path.rpartition("/")[2]) or (in_dot_folder and _SECRET_PLACE.search(path)))


@functools.lru_cache(256)
def _role_of_folder(folder: str) -> Role | None:
    return next((role for role, pattern in _IN_FOLDER if pattern.search(folder)), None)
