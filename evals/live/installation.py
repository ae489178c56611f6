"""The pinned hosts, installed in a scratch folder from npm and PyPI."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

NODE = "24.16.0"
PACKAGES = {
    "claude-code": ("@anthropic-ai/claude-code", "2.1.358", "claude"),
    "codex": ("@openai/codex", "0.177.3", "codex"),
    "gemini-cli": ("@google/gemini-cli", "0.72.0", "gemini"),
    "hermes": ("hermes-agent", "0.19.0", "hermes"),
    "openclaw": ("openclaw", "2026.9.6", "openclaw"),
    "copilot-cli": ("@github/copilot", "1.0.102", "copilot"),
    "opencode": ("opencode-ai", "1.19.5", "opencode"),
    "pi": ("@earendil-works/pi-coding-agent", "1.10.0", "pi"),
}
# Installers get these, so that they reach the user's registries, and nothing else of the environment.
_REGISTRY_SETTINGS = ("PIP_", "NPM_CONFIG_", "SSL_CERT_", "NODE_EXTRA_CA_", "HTTP_PROXY", "HTTPS_PROXY")
_HERMES_PYTHONS = ("python3.13", "python3.12", "python3.11")


def program(scratch: str, host: str) -> str:
    folder = ("bin",) if host == "hermes" else ("node_modules", ".bin")
    return os.path.join(scratch, host, *folder, PACKAGES[host][2])


def node_folder(scratch: str) -> str:
    return os.path.join(scratch, "node", "bin")


def ensure(scratch: str, host: str) -> str:
    """Install the pinned release unless it is there, and return what the host says its version is."""
    package, version, _ = PACKAGES[host]
    if host != "hermes":
        _ensure_node(scratch)
    if version not in _version(scratch, program(scratch, host)):
        print(f"installing {package} {version}", file=sys.stderr, flush=True)
        folder = os.path.join(scratch, host)
        if host == "hermes":
            _run(scratch, _python_for_hermes(scratch), "-m", "venv", folder)
            _run(scratch, os.path.join(folder, "bin", "pip"), "install", "-q", f"{package}=={version}")
        elif host == "openclaw":
            _npm(scratch, folder, "--ignore-scripts", f"{package}@{version}")
            inside = os.path.join(folder, "node_modules", package)
            _run(scratch, "node", "scripts/postinstall-bundled-plugins.mjs", cwd=inside)
        else:
            _npm(scratch, folder, f"{package}@{version}")
        if version not in (said := _version(scratch, program(scratch, host))):
            raise SystemExit(f"{package} {version} was installed, but its --version says {said!r}")
    return version


def _ensure_node(scratch: str) -> None:
    if NODE in _version(scratch, os.path.join(node_folder(scratch), "node")):
        return
    folder = os.path.join(scratch, "node")
    if shutil.which("micromamba"):
        _run(scratch, "micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", f"nodejs={NODE}")
    else:
        _npm(scratch, folder, f"node@{NODE}")
        if not os.path.lexists(node_folder(scratch)):
            os.symlink(os.path.join("node_modules", "node", "bin"), node_folder(scratch))


def _python_for_hermes(scratch: str) -> str:
    if (3, 11) <= sys.version_info[:2] <= (3, 13):
        return sys.executable
    for name in _HERMES_PYTHONS:
        if (path := shutil.which(name)) and _version(scratch, path):
            return path
    raise SystemExit(f"Hermes needs one of {', '.join(_HERMES_PYTHONS)} on PATH")


def _version(scratch: str, path: str) -> str:
    if not os.path.exists(path):
        return ""
    done = subprocess.run(
        [*without_network(), path, "--version"],
        env=_environment(scratch),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return done.stdout if done.returncode == 0 else ""


def without_network() -> list[str]:
    """The start of a command that runs in a network namespace of its own."""
    return ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-rn"]


def _npm(scratch: str, folder: str, *arguments: str) -> None:
    _run(scratch, "npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *arguments)


def _run(scratch: str, *argv: str, cwd: str | None = None) -> None:
    registries = {k: v for k, v in os.environ.items() if k.upper().startswith(_REGISTRY_SETTINGS)}
    environment = {**_environment(scratch), **registries}
    if subprocess.run(argv, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        raise SystemExit(f"failed: {' '.join(argv)}")


def _environment(scratch: str) -> dict[str, str]:
    home = os.path.join(scratch, "install-home")
    os.makedirs(home, exist_ok=True)
    path = node_folder(scratch) + os.pathsep + os.environ.get("PATH", os.defpath)
    return {"HOME": home, "PATH": path, "LANG": "C.UTF-8"}
