"""Installs the tools that skimfold is compared with, by name, into a throwaway folder."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Peers(NamedTuple):
    ast_grep: str
    skim_mcp: str
    repomix: str
    versions: dict[str, str]


def install(folder: Path) -> Peers:
    """Needs npm, and the Node version that repomix asks for."""
    npm = shutil.which("npm")
    if not npm:
        raise SystemExit("The reading benchmark installs repomix, and needs npm on PATH.")
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    pip = [str(scripts / "python"), "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "venv", str(folder / "venv")], check=True)
    subprocess.run([*pip, "install", "--quiet", "ast-grep-cli", "skim-mcp", "mcp<2"], check=True)
    subprocess.run([npm, "install", "--silent", "--ignore-scripts", "--prefix", str(folder), "repomix"], check=True)
    listed = json.loads(subprocess.run([*pip, "list", "--format=json"], capture_output=True, check=True).stdout)
    versions = {found["name"]: found["version"] for found in listed if found["name"] in ("ast-grep-cli", "skim-mcp")}
    versions["repomix"] = json.loads((folder / "node_modules/repomix/package.json").read_bytes())["version"]
    repomix = shutil.which("repomix", path=folder / "node_modules/.bin")
    return Peers(str(scripts / "ast-grep"), str(scripts / "skim-mcp"), str(repomix), versions)
