"""A file that declares its encoding is read and written in it, or the patch is refused."""

import pytest

from skimfold.core.errors import PatchError

LATIN = "# coding: latin-1\na = 'old'\nb = 'two'\n"


@pytest.mark.parametrize(
    ("name", "head", "word", "codec"),
    [
        ("a.py", "# coding: latin-1", "Orléans", "latin-1"),
        ("tool", "#!/usr/bin/env python3\r\n# -*- coding: cp437 -*-", "Orléans", "cp437"),
        ("a.rb", "# encoding: Shift_JIS", "日本", "shift_jis"),
        ("a.xml", "<?xml version='1.0' encoding='ISO-8859-2'?>", "Łódź", "iso8859-2"),
        ("a.svg", '<?xml version="1.0" encoding="windows-1251"?>', "мир", "cp1251"),
        ("a.html", '<!-- <meta charset="gbk"> -->\n<META CHARSET=iso-8859-1>', "3 €", "cp1252"),
        ("a.php", '<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">', "мир", "koi8-r"),
        ("a.css", '@charset "iso-8859-15";', "3 €", "iso8859-15"),
        ("a.po", '"Content-Type: text/plain; charset=EUC-KR\\n"', "한국", "euc-kr"),
        ("a.el", ";; -*- coding: latin-1-unix -*-", "é", "latin-1"),
        ("a.py", "# coding: utf-8", "é", "utf-8"),
        ("a.py", "import os\n# coding: latin-1", "é", "utf-8"),
        ("a.py", "page = '<meta charset=latin-1>'", "é", "utf-8"),
        ("a.sh", "# Usage: convert --encoding=latin1", "é", "utf-8"),
        ("a.xml", '<?xml version="1.0" encoding="utf-16"?>', "é", "utf-8"),
    ],
)
def test_new_text_is_written_and_read_as_declared(session, opened, name, head, word, codec):
    path, handle = opened(f"{head}\nold\ntwo\n", name)
    assert word in session.patch(handle, old_text="old", new_text=word).text
    assert word in session.open(path).text
    assert word in session.patch(handle, old_text="two", new_text=word).text  # from when it was all ASCII
    assert path.read_bytes() == f"{head}\n{word}\n{word}\n".encode(codec)


def test_a_declared_encoding_is_no_guess_that_bars_a_new_letter(session, opened):
    path, handle = opened(LATIN.replace("old", "é").encode("latin-1"), "a.py")
    session.patch(handle, old_text="two", new_text="ñ")
    assert path.read_bytes().endswith(b"'\xf1'\n")


@pytest.mark.parametrize(
    ("data", "old", "new", "message"),
    [
        (LATIN.encode(), "old", "€", "cannot hold '€'"),
        (LATIN.replace("latin-1", "klingon").encode(), "old", "é", "cannot hold"),
        (LATIN.replace("two", "é").encode(), "old", "é", "declares iso8859-1 but is in utf-8"),
        (LATIN.replace("two", "é").encode("latin-1"), "latin-1", "utf-8", "Convert the file first"),
        (LATIN.replace("two", "é").encode("latin-1"), "# coding: latin-1\n", "", "Convert the file first"),
        ("a = 'é'\n".encode(), "a =", "# coding: latin-1\na =", "Convert the file first"),
    ],
)
def test_text_that_would_be_misread_is_refused(session, opened, data, old, new, message):
    path, handle = opened(data, "a.py")
    with pytest.raises(PatchError, match=message):
        session.patch(handle, old_text=old, new_text=new)
    assert path.read_bytes() == data


def test_one_patch_can_change_the_declaration_and_use_it(session, opened):
    path, handle = opened(LATIN, "a.py")
    session.patch(handle, edits=[{"old_text": "latin-1", "new_text": "utf-8"}, {"old_text": "old", "new_text": "€"}])
    assert path.read_bytes() == LATIN.replace("latin-1", "utf-8").replace("old", "€").encode()
