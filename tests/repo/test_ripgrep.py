import os
import sysconfig

from skimfold.repo.walk import find_ripgrep


def test_the_bundled_ripgrep_comes_before_the_one_on_the_path(tmp_path, monkeypatch):
    programs = [tmp_path / folder / ("rg.exe" if os.name == "nt" else "rg") for folder in ("bundled", "system")]
    for program in programs:
        program.parent.mkdir()
        program.touch(0o755)
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(programs[0].parent))
    monkeypatch.setenv("PATH", str(programs[1].parent))
    for program in programs:
        assert program.samefile(find_ripgrep())
        program.unlink()
    assert find_ripgrep() is None
