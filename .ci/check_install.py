"""Installs a built wheel, and the last commit by its git URL, outside the checkout, and uses each with no network."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
# Any use of a socket in the installed program fails loudly.
NO_NETWORK = (
    "import sys, os; sys.addaudithook(lambda event, _: "
    "event in ('socket.connect', 'socket.getaddrinfo') and (print('network use', file=sys.stderr), os._exit(70)))\n"
)
IMPORT_EVERYTHING = """
import importlib, pkgutil, skimfold
for module in pkgutil.walk_packages(skimfold.__path__, "skimfold."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        if error.name != "numpy" or not module.name.startswith("skimfold.gateway."):  # used with the extra alone
            raise
"""


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def use(scripts: Path, folder: Path) -> None:
    env = os.environ | dict.fromkeys(
        ("HOME", "USERPROFILE", "SKIM_HOME", "TIKTOKEN_CACHE_DIR"), tempfile.mkdtemp(dir=folder)
    )
    (work := Path(tempfile.mkdtemp(dir=folder))).joinpath("main.go").write_text(
        "package main\n" + "func step() {\n\tgo on()\n}\n" * 400, "utf-8"
    )
    site = Path(
        run(scripts / "python", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))", cwd=work).strip()
    )
    (site / "no_network.pth").write_text(NO_NETWORK, "utf-8")
    run(scripts / "python", "-c", IMPORT_EVERYTHING, cwd=work, env=env)
    assert "go outline" in run(scripts / "skimfold", "open", "main.go", cwd=work, env=env)
    assert "main.go" in run(scripts / "skimfold", "repo", ".", "step", cwd=work, env=env)
    assert "main.go:1:" in run(scripts / "skimfold", "grep", "package", cwd=work, env=env)
    run(scripts / "python", "-c", "import skimfold.server.gateway, skimfold.gateway.indexing", cwd=work, env=env)
    run(scripts / "skimfold", "verify", "main.go", cwd=work, env=env)
    (site / "no_network.pth").unlink()


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    pip = (scripts / "python", "-m", "pip", "--quiet", "--disable-pip-version-check")
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(*pip, "wheel", "--no-deps", CHECKOUT, cwd=folder)
    # Without the lock file or any extra, as users get it: this catches a missing bound or an undeclared import.
    run(*pip, "install", next(folder.glob("*.whl")), cwd=folder)
    use(scripts, folder)
    run(*pip, "install", "--force-reinstall", "--no-deps", f"git+{CHECKOUT.as_uri()}", cwd=folder)
    use(scripts, folder)
print("The wheel and the git URL install and work with no network.")
