"""Installs the real clients into a scratch folder, and runs the end-to-end tests on them.

Other arguments go to pytest, as in `python e2e/run.py -k codex`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@earendil-works/pi-coding-agent@1.11.0",
    "@github/copilot@1.0.102",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
    "@opencode/cli@2.2.5",
)
NODE_PACKAGE = "nodejs=24"
MIN_NODE = (22, 19)  # pi's requirement
# A network of its own, with nothing but loopback: whatever a client tries, it reaches only the scripted model.
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def provide_node(folder: Path) -> None:
    """Leaves `node` and `npm` in node/bin: from conda-forge, or else linked to this machine's."""
    programs = folder / "node" / "bin"
    if (programs / "node").exists():
        return
    if micromamba := shutil.which("micromamba"):
        options = ["--yes", "--root-prefix", folder / "mamba", "--prefix", programs.parent, "--channel", "conda-forge"]
        # It lists every environment in the home folder, so it gets another one, and the user's settings by name.
        settings = Path.home() / ".condarc"
        environment = ({"CONDARC": str(settings)} if settings.exists() else {}) | os.environ | {"HOME": str(folder)}
        subprocess.run([micromamba, "create", *options, NODE_PACKAGE], check=True, env=environment)
        return
    node, npm = shutil.which("node"), shutil.which("npm")
    if not node or not npm or node_version(node) < MIN_NODE:
        sys.exit("Put micromamba, or Node {}.{} or newer with npm, on PATH.".format(*MIN_NODE))
    programs.mkdir(parents=True)
    (programs / "node").symlink_to(node)
    (programs / "npm").symlink_to(npm)


def node_version(node: str) -> tuple[int, ...]:
    printed = subprocess.run([node, "--version"], check=True, capture_output=True, encoding="utf-8").stdout
    return tuple(int(part) for part in printed.removeprefix("v").split(".")[:2])


def is_installed(folder: Path, package: str) -> bool:
    name, _, version = package.rpartition("@")
    manifest = folder / "node_modules" / name / "package.json"
    return manifest.exists() and json.loads(manifest.read_bytes())["version"] == version


def install_clients(folder: Path) -> None:
    if all(is_installed(folder, package) for package in PACKAGES):
        return
    programs = folder / "node" / "bin"
    options = ["--prefix", folder, "--cache", folder / "npm-cache", "--ignore-scripts", "--no-audit", "--no-fund"]
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([programs / "npm", "install", *options, *PACKAGES], check=True, env=environment)


def isolation() -> list[str]:
    if shutil.which("unshare") and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0:
        return ISOLATED
    print("No network namespace is available, so the clients can reach the network.", file=sys.stderr)
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--clients", type=Path, metavar="DIR", help="install the clients here, and keep them")
    options, for_pytest = parser.parse_known_args()
    if sys.platform == "win32":
        sys.exit("The end-to-end tests need a POSIX system.")
    with tempfile.TemporaryDirectory(prefix="skimfold-clients-") as scratch:
        folder = (options.clients or Path(scratch)).resolve()
        provide_node(folder)
        install_clients(folder)
        command = [*isolation(), sys.executable, "-m", "pytest", f"--clients={folder}", *for_pytest]
        return subprocess.run(command, cwd=Path(__file__).parent).returncode


if __name__ == "__main__":
    sys.exit(main())
