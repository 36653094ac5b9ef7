import gzip

import pytest
from support.samples import body, notes

from skimfold import SkimError


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_named_encoding_overrules_the_guess(session, write, pack):
    path = write("prices.txt", pack("Größe: 5 €\n".encode("cp1252")))
    guessed = session.open(path)
    assert "guess" in notes(guessed)
    for source in (path, guessed.handle):
        reply = session.open(source, encoding="windows-1252")
        assert (body(reply), notes(reply)) == ("Größe: 5 €\n", "")


def test_a_named_encoding_opens_what_looked_binary(session, write):
    path = write("wide.txt", "plain words\n".encode("utf-16-le"))
    with pytest.raises(SkimError, match=r"binary.*encoding"):
        session.open(path)
    assert body(session.open(path, encoding="utf-16-le")) == "plain words\n"


def test_a_handle_keeps_its_encoding_through_patches(session, write):
    path = write("towns.txt", "a\nb\n")
    handle = session.patch(session.open(path, encoding="cp1251").handle, "L1", "Тверь").handle
    assert body(session.expand(handle, "L1")) == "Тверь\n"
    session.patch(handle, "L2", "Омск")
    assert path.read_bytes() == "Тверь\nОмск\n".encode("cp1251")


def test_saved_output_can_be_read_again_in_another_encoding(session):
    handle = session.fold("Том в устройстве\n".encode("cp866")).handle
    assert body(session.open(handle, encoding="cp866")) == "Том в устройстве\n"
