import errno

import pytest

from skimfold.core.decoding import Decoding
from skimfold.core.errors import HandleError
from skimfold.store import blobs as module
from skimfold.store.blobs import Blobs, Spool, digest_of, scan

PIECE = 1 << 16
LINES = b"".join(b"%015d\n" % number for number in range(1, 8 * PIECE // 16 + 1))  # eight pieces


@pytest.fixture
def blobs(state, monkeypatch):
    monkeypatch.setattr(module, "_TAIL_BYTES", 2 * PIECE)
    return Blobs(state / "blobs")


def test_a_blob_that_was_changed_is_not_read_until_it_is_written_again(blobs):
    blobs.write(digest := digest_of(b"one"), b"one")
    blobs.path(digest).write_bytes(b"two")
    assert blobs.read(digest) is None and blobs.read(digest_of(b"never written")) is None
    blobs.write(digest, b"one")
    assert blobs.read(digest) == b"one" and [path.name for path in blobs.folder.iterdir()] == [digest]


@pytest.mark.parametrize("step", [1000, PIECE, len(LINES)])
def test_a_spool_gives_back_what_it_was_given_and_leaves_no_file(blobs, step):
    with Spool(blobs) as spool:
        for start in range(0, len(LINES), step):
            spool.write(LINES[start : start + step])
        assert spool.path and b"".join(spool.chunks()) == LINES and not spool.notes
    assert not list(blobs.folder.iterdir())


def test_past_its_cap_a_spool_keeps_both_ends_and_counts_the_rest(blobs, monkeypatch):
    monkeypatch.setattr(module, "MAX_SPOOL_BYTES", 4 * PIECE)
    with Spool(blobs) as spool:
        spool.write(LINES)
        kept = b"".join(spool.chunks())
    lost = len(LINES) - len(kept)
    assert lost > 0 and kept == LINES[: 2 * PIECE] + LINES[2 * PIECE + lost :]
    assert f"{lost // 16} lines ({lost} bytes) were dropped in line {2 * PIECE // 16 + 1}" in spool.notes[0]


def test_on_a_full_disk_a_spool_keeps_the_end_and_says_why(blobs, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(blobs, "incoming", full)
    with Spool(blobs) as spool:
        spool.write(LINES)
        assert LINES.endswith(kept := b"".join(spool.chunks())) and kept
    assert "No space left" in spool.notes[0]


def test_a_file_in_place_is_checked_a_chunk_at_a_time(write, monkeypatch):
    monkeypatch.setattr(module, "CHUNK_BYTES", PIECE)
    path = write("big.log", LINES)
    manifest = scan(path, len(LINES), Decoding(), lambda: None)
    path.write_bytes(LINES + b"appended\n")
    assert manifest.text(path, Decoding(), "changed").line(2).startswith("000000000000002")
    path.write_bytes(b"X" + LINES[1:])
    with pytest.raises(HandleError, match="changed"):
        manifest.text(path, Decoding(), "changed").line(2)
