import stat
import threading

import pytest
from support.programs import posix_only

from skimfold.core.errors import StoreError
from skimfold.store.files import keep_traceback, locked, replace_file, write_private
from skimfold.store.home import Home


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix_only
def test_a_private_file_is_private_from_the_first_new_folder_down(state):
    write_private(path := state / "a/b/key", b"secret")
    assert [mode(each) for each in (state, path.parents[1], path.parent, path)] == [0o700, 0o700, 0o700, 0o600]


@posix_only
def test_replacing_goes_through_a_link_and_keeps_the_mode(write, work):
    (script := write("real/run.sh", "old")).chmod(0o750)
    (link := work / "run.sh").symlink_to(script)
    replace_file(link, b"new")
    assert link.is_symlink() and script.read_bytes() == b"new" and mode(script) == 0o750


def test_a_replacement_that_is_called_off_leaves_the_file_and_no_copy(write, work):
    def changed_meanwhile():
        raise StoreError("changed")

    with pytest.raises(StoreError):
        replace_file(path := write("a.txt", "old"), b"new", changed_meanwhile)
    assert path.read_text() == "old" and list(work.iterdir()) == [path]


def test_a_lock_holds_for_every_spelling_of_a_path_until_it_is_let_go(write, work, state):
    path, errors = write("src/a.py", ""), []

    def try_lock():
        try:
            with locked(Home(state), work / "src/../src/a.py", wait_seconds=0):
                errors.append(None)
        except StoreError as error:
            errors.append(str(error))

    with locked(Home(state), path):
        (other := threading.Thread(target=try_lock)).start()
        other.join()
    try_lock()
    assert errors == ["Another skimfold process is still writing a.py. Try again.", None]


def test_faults_at_one_place_share_one_report(state):
    def report(key):
        try:
            {}[key]
        except KeyError as error:
            return keep_traceback(error)

    assert report("first") == (path := report("second"))
    assert "KeyError: 'second'" in path.read_text() and path.is_relative_to(state / "store")
