"""Works out all that a rename has to change, and what it has to leave for someone to decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skimfold.readers.code.source import Source
from skimfold.references.claims import Claims
from skimfold.references.definitions import Definition
from skimfold.references.finder import Finder, References
from skimfold.references.library import is_library_member
from skimfold.references.spellings import is_distinctive, mentions
from skimfold.references.syntax import COMPONENTS
from skimfold.references.uses import Site
from skimfold.references.values import Class

_NOT_PROSE_ROLES = ("generated", "vendored")


@dataclass
class Renaming:
    definition: Definition  # with the bindings of its whole family
    types: list[Class]  # those that have the member
    references: References
    changed: list[Site]
    presumed: list[Site]  # those of `changed` that were not resolved, but can mean nothing else
    left: list[Site]


def renaming(finder: Finder, definition: Definition) -> Renaming:
    if not definition.resolved and definition.path.endswith(".rs"):  # a macro's body implements a trait's method
        others = (one for one in finder.definitions(definition.name) if one.resolved)
        if len(traits := [one for one in others if "trait" in one.bindings[0].scope.captures]) == 1:
            definition = traits[0]
    if not definition.resolved:
        return _by_name(finder, definition)
    finder.resolver.follow_flows()
    family = list(definition.bindings)
    while True:  # a use that may mean either of two declarations brings in the other's family
        family, types = finder.families.whole(definition, family)
        references, search = finder.search(whole := replace(definition, bindings=tuple(family)))
        claims = Claims(finder, whole, search) if search else None
        if not (joining := [one for one in (claims.companions() if claims else ()) if one not in family]):
            break
        family += joining
    sites = [site for site in references.sites if not site.aliased]
    possible = [site for site in sites if site.kind == "possible"]
    presumed = claims.settled(possible) if claims else []
    changed = [*(site for site in sites if site.kind == "certain"), *presumed]
    done = set(changed)
    left = [site for site in sites if site not in done]
    left += [Site(other.path, other.line, 0, 0, "related") for other in references.overrides]
    return Renaming(whole, types, references, changed, presumed, [*left, *_mentions(finder, definition, references)])


def _by_name(finder: Finder, definition: Definition) -> Renaming:
    """Where names are only matched, a distinctive one that only one thing has can mean nothing else."""
    references, languages, name = finder.references(definition), finder.languages(definition), definition.name
    others = [one for one in finder.definitions(name) if one != definition and finder.languages(one) & languages]
    is_unique = all(one.qualified == definition.qualified for one in others)  # a prototype is the same thing
    is_unique = is_unique and is_distinctive(name) and not is_library_member(name)
    presumed = [site for site in references.sites if is_unique and finder.sources.tokens(site.path)]
    heads = [site for one in (definition, *(others if is_unique else ())) for site in _heads(finder, one)]
    changed = {site[:3]: site for site in (*presumed, *heads)}
    left = [site for site in references.sites if site[:3] not in changed]
    left += [Site(one.path, one.line, 0, 0, "possible") for one in others if not is_unique]
    left += [site for site in _mentions(finder, definition, references) if site[:3] not in changed]
    return Renaming(definition, [], references, list(changed.values()), presumed, left)


def _heads(finder: Finder, definition: Definition) -> Iterator[Site]:
    """The name in each head of a definition."""
    text, word = finder.text(definition.path), re.compile(rf"(?<!\w){re.escape(definition.name)}(?!\w)")
    for symbol in finder.outline(definition.path).symbols:
        if symbol.qualified == definition.qualified:
            lines = range(symbol.line, max(symbol.line, symbol.signature_end) + 1)
            named = [(line, found) for line in lines for found in word.finditer(text.line(line))]
            # In `struct node *node(void)`, only the bracket tells which word is the name.
            called = [(line, found) for line, found in named if found.string[found.end() :].lstrip().startswith("(")]
            yield from (Site(definition.path, line, *found.span(), "certain") for line, found in (called or named)[:1])


def _mentions(finder: Finder, definition: Definition, references: References) -> Iterator[Site]:
    seen = {site[:3] for site in references.sites}
    sources, name, languages = finder.sources, definition.name, finder.languages(definition)
    for path in sorted(sources.mentioning(name), key=sources.order):
        role, is_kin = sources.index.files[path].role, sources.is_in(path, languages)
        # In another language's code, a plain word is that program's own.
        is_code = role not in ("docs", "data") and sources.language(path) and not sources.is_in(path, COMPONENTS)
        is_stranger = is_code and not is_kin and not is_distinctive(name)
        if role not in _NOT_PROSE_ROLES and not is_stranger and sources.has_word(path, name):
            code = sources.tokens(path) if is_kin and sources.can_search(path) else None
            found = mentions(path, code.source if code else Source(sources.text(path), ""), name, code)
            yield from (site for site in found if site[:3] not in seen)
