"""Finding and running outside programs, and keeping what they build."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fpgafc.runtime.errors import ToolError
from fpgafc.runtime.files import replacing

DEADLINE_SECONDS = 1800
CORTEX_A9 = ["-mcpu=cortex-a9", "-mfpu=neon"]
_AS_WRITTEN = ("-O3", "-ffp-contract=off")  # floating point keeps every rounding
_LOG_LINES = 15
_TELLING = re.compile(r"^(ERROR|FAIL|fpgafc:|%Error)|\b(error|ERROR):")


def find_compiler() -> str:
    names = [os.environ["CXX"]] if os.environ.get("CXX") else ["g++", "c++", "clang++"]
    for name in names:
        if path := shutil.which(name):
            return path
    raise ToolError(
        f"no C++ compiler was found (looked for {', '.join(names)}), and this "
        "needs one. Install g++ (on Debian or Ubuntu: sudo apt install g++), or name yours in CXX"
    )


def run(
    what: str,
    command: Sequence[str | Path],
    folder: Path,
    deadline: float = DEADLINE_SECONDS,
    log: Path | None = None,
) -> str:
    """Run a program in `folder` and return what it printed, which `log` gets as it comes."""
    with log.open("w+b") if log else tempfile.TemporaryFile() as sink:
        with subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # so that its children can be stopped with it
        ) as process:
            try:
                process.wait(deadline)
            except subprocess.TimeoutExpired:
                raise ToolError(f"{what} did not finish in {deadline:g} s") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        sink.seek(0)
        output = sink.read().decode(errors="replace")
    if process.returncode:
        lines = output.splitlines()
        shown = [line for line in lines if _TELLING.search(line)] or lines[-_LOG_LINES:]
        heading = f"{what} failed; the whole log is {log}:" if log else f"{what} failed:"
        raise ToolError("\n".join([heading, *shown[:_LOG_LINES]]))
    return output


@contextmanager
def scratch_folder(files: Mapping[str, str] | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fpgafc-") as name:
        write_files(Path(name), files or {})
        yield Path(name)


def read_files(folder: Path) -> dict[str, str]:
    paths = filter(Path.is_file, sorted(folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def built(
    product: str, files: Mapping[str, str], recipe: str, make: Callable[[Path], object]
) -> Path:
    """The file `product`, which `make` leaves in a folder that holds `files`.

    It is made once for the same files and `recipe` (the tool, its version and its options).
    """
    key = repr((platform.machine(), recipe, sorted(files.items())))
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    store = Path(os.environ.get("FPGAFC_CACHE") or caches / "fpgafc")
    path = store.absolute() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}-{product}"
    if not path.exists():
        with scratch_folder(files) as folder:
            make(folder)
            with replacing(path) as scratch:
                shutil.copy(folder / product, scratch)
    return path


def is_arm() -> bool:
    return platform.machine() == "armv7l"


def compile_c(
    source: str, flags: Sequence[str] = _AS_WRITTEN, cross_compiler: str | None = None
) -> Path:
    """A shared library for this machine or, with a `cross_compiler`, for the board."""
    command = [cross_compiler or find_compiler(), "-x", "c", *flags, "-fPIC", "-shared"]
    command += CORTEX_A9 if cross_compiler or is_arm() else []
    command += ["step.c", "-o", "step.so"]
    return built(
        "step.so", {"step.c": source}, str(command), lambda at: run("The compiler", command, at)
    )
