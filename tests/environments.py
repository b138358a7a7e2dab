"""The board's two likenesses. Each is made once, from the package registries, and kept."""

import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(__file__).resolve().parents[1] / ".pytest_cache"
ARM_COMPILER = "arm-linux-gnueabihf-gcc"


def _made_once(name, make):
    folder = CACHE / name
    if not (folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        make(folder)
        (folder / "ready").touch()
    return folder


def _run(*command):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, timeout=900)


def pynq_python():
    """pynq and TensorFlow need different protobufs, so they cannot share an environment."""

    def make(folder):
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin/pip", "install", "--no-compile", "pynq==3.1.2", "pycparser<3")

    return _made_once("pynq", make) / "bin/python"


def arm_python(*qemu_options):
    """The command and environment for Debian's armhf Python and numpy on an emulated Cortex-A9."""

    def make(folder):
        for part in ("lists/partial", "archives/partial"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / "status").touch()
        settings = ["APT::Architecture=armhf", "APT::Architectures=armhf", "Debug::NoLocking=1"]
        settings += [
            f"Dir::State={folder}",
            f"Dir::State::status={folder}/status",
            f"Dir::Cache={folder}",
        ]
        apt = ["apt-get", "-qq", *(f"-o{setting}" for setting in settings)]
        _run(*apt, "update")
        _run(*apt, "install", "--download-only", "--no-install-recommends", "python3-numpy")
        for package in (folder / "archives").glob("*.deb"):
            _run("dpkg", "-x", package, folder / "root")

    root = _made_once("armhf", make) / "root"
    libraries = [root / "usr/lib/arm-linux-gnueabihf" / own for own in ("", "blas", "lapack")]
    command = ["qemu-arm", "-cpu", "cortex-a9", "-L", root, *qemu_options]
    command += ["-E", f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}", root / "usr/bin/python3"]
    kept = {
        name: os.environ[name] for name in ("PATH", "HOME", "FPGAFC_CACHE") if name in os.environ
    }
    return list(map(str, command)), {**kept, "CXX": ARM_COMPILER, "PYTHONHOME": str(root / "usr")}
