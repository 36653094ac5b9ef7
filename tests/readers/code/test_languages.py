"""Each file in languages/ shows source beside its outline."""

import codecs
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.outlines import described, example, read

from skimfold.core.decoding import Decoding
from skimfold.core.text import Text
from skimfold.readers.code.languages import LANGUAGES, language_for
from skimfold.readers.code.reader import read_code

NAMES = [language.name for language in LANGUAGES]


@pytest.mark.parametrize("language", NAMES)
def test_the_outline_names_every_definition_with_its_exact_place(language):
    file_name, source, expected, imports = example(language)
    outline = read(file_name, source)
    assert described(file_name, source) == expected
    assert (outline.language, outline.error_lines) == (language, [])
    assert [f"L{place.first}" for place in outline.imports] == imports


@pytest.mark.parametrize("language", NAMES)
def test_line_endings_and_encodings_change_nothing(language):
    file_name, source, expected, _ = example(language)
    for variant in (source.replace("\n", "\r\n"), source.replace("\n", "\r"), source.rstrip("\n")):
        assert described(file_name, variant) == expected
    wide = Text.of(codecs.BOM_UTF16_LE + source.encode("utf-16-le"), Decoding("utf-16-le", bom=True))
    places = [symbol.place for symbol in read(file_name, source).symbols]
    assert [symbol.place for symbol in read_code(wide, file_name).symbols] == places


def test_threads_can_read_at_once():
    examples = [example(language) for language in ("python", "go", "c")] * 10
    with ThreadPoolExecutor(4) as pool:
        outlines = list(pool.map(lambda case: described(*case[:2]), examples))
    assert outlines == [case[2] for case in examples]


@pytest.mark.parametrize(
    ("file_name", "first_line", "expected"),
    [
        ("src/CART.PY", "", "python"),
        ("C:\\shop.v2\\GNUmakefile", "", "make"),
        ("Gemfile", "", "ruby"),
        ("types.d.ts", "", "typescript"),
        ("deploy", "#!/usr/bin/env -S python3.12 -u", "python"),
        ("deploy", "#! /bin/bash -e", "shell"),
        ("deploy.rb", "#!/bin/sh", "ruby"),
        ("deploy", "#!/usr/bin/perl", None),
        ("go", "", None),
        ("data.json", "", None),
        ("docker/Dockerfile.dev", "", "dockerfile"),
        ("dockerfile_test.go", "", "go"),
        ("Dockerfile.dockerignore", "", None),
        ("window.ui", '<?xml version="1.0"?>', "xml"),
        ("shop_de.ts", '<?xml version="1.0"?>', "xml"),
        ("page.php", '<?xml version="1.0"?>', "php"),
    ],
)
def test_the_language_comes_from_the_name_the_extension_or_the_shebang(file_name, first_line, expected):
    language = language_for(file_name, first_line)
    assert (language and language.name) == expected


def test_a_header_is_cpp_only_if_it_looks_like_it():
    assert read("cart.h", "int new(int class);\n").language == "c"
    assert read("cart.h", "namespace shop {\nint total();\n}\n").language == "cpp"


def test_objective_c_is_told_from_c_and_matlab():
    assert read("Cart.h", "@interface Cart : NSObject\n@end\n").language == "objc"
    assert read("area.m", "% The area.\nfunction a = area(r)\n  a = pi * r^2;\nend\n") is None


def test_javascript_with_flow_types_is_outlined():
    source = "// @flow\nexport function total(cart: Cart): number {\n  return 0;\n}\n"
    assert (read("cart.js", source).language, read("cart.js", source).error_lines) == ("javascript", [])


def test_the_manual_lists_every_extension():
    manual = (Path(__file__).parents[3] / "docs" / "languages.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"\.([\w+]+)", manual))
    assert {extension for language in LANGUAGES for extension in language.extensions.split()} <= listed
