import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skimfold.core.decoding import Decoding, detect_file, detect_stream, file_text, named_decoding, whole_characters
from skimfold.core.errors import UsageError


@pytest.mark.parametrize(
    ("source", "codec", "guessed"),
    [
        ("", "utf-8", False),
        ("naïve café\n", "utf-8", False),
        ("# Usage: convert.sh --encoding=latin1 FILE\necho café\n", "utf-8", False),
        ("naïve café\r\n", "utf-8-sig", False),
        ("naïve café\r\n", "utf-16", False),
        ("naïve café\r\n", "utf-32", False),
        ("Die Größe der Datei ändert sich nicht, wenn Sie sie öffnen.\n", "cp1252", True),
        ("name = 'Zoë'  # don’t rename\n", "cp1252", True),
        ("Straße 5, Fläche 20 m², 9 €\n", "cp1252", True),
        pytest.param("plain\n" * 50_000 + "Die Größe ändert sich.\n", "cp1252", True, id="late accent"),
        ("<?xml version='1.0' encoding='ISO-8859-2'?><a>ł</a>", "iso8859-2", True),
        ("# -*- coding: koi8-r -*-\nимя = 1\n", "koi8-r", True),
        ("Съешь же ещё этих мягких французских булок, да выпей чаю.\n", "cp1251", True),
        ("これは日本語で書かれた説明の文章です。設定を確認してください。\n", "shift_jis", True),
    ],
)
def test_files_decode_to_what_was_written(source, codec, guessed):
    data = source.encode(codec)
    assert file_text(data) == source
    assert detect_file(data).guessed == guessed


@given(st.binary(max_size=200))
def test_no_bytes_make_detection_fail(data):
    assert isinstance(file_text(data), str)


@pytest.mark.parametrize("data", [b"%PDF-1.7\n", b"\0" * 64 + b"text", b"text " * 40 + b"\0\xff\n"])
def test_binary_files_have_no_decoding(data):
    assert detect_file(data) is None


def test_a_nul_or_a_stray_byte_leaves_a_log_text():
    assert detect_file("step é\n".encode() * 40 + b"\0") == Decoding()
    assert detect_stream(b"caf\xe9 \xff ok\n") == Decoding()


def test_the_start_of_a_long_line_is_still_utf8():
    assert detect_file(whole_characters(("x 日本" * 9).encode()[:-1])) == Decoding()


def test_unicode_and_binary_files_do_not_pay_for_the_library():
    script = (
        "import sys; from skimfold.core.decoding import detect_file\n"
        "for data in (b'a', b'\\xc3\\xa9', 'a'.encode('utf-16'), bytes(9)): detect_file(data)\n"
        "sys.exit('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "data", "decoding"),
    [
        ("Windows-1252", b"\xe9", Decoding("cp1252")),
        ("UTF8", b"\xef\xbb\xbfa", Decoding(bom=True)),
        ("utf-8-sig", b"a", Decoding()),
        ("utf-16", b"\xfe\xff\0a", Decoding("utf-16-be", bom=True)),
        ("utf-16", b"a\0", Decoding("utf-16-le")),
    ],
)
def test_a_named_encoding_takes_any_spelling_and_keeps_the_mark(name, data, decoding):
    assert named_decoding(name, data) == decoding


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ansii", "Unknown"),
        ("base64", "Unknown"),
        ("a\0", "Unknown"),
        ("utf-7", "a line at a time"),
        ("utf-32", "not valid"),
    ],
)
def test_an_encoding_that_cannot_be_used_is_refused(name, message):
    with pytest.raises(UsageError, match=message):
        named_decoding(name, b"plain text")
