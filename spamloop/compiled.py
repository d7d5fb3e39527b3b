"""The one way in which this package compiles a function."""

import atexit
import gc
import logging
import os
import subprocess
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from traceback import walk_tb
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.errors import NumbaError
from numba.extending import register_jitable

log = logging.getLogger("spamloop")

_F = TypeVar("_F", bound=Callable[..., Any])

# numba checks only a kernel's own file before it reuses cached code, though that code holds
# constants and kernels from other files. So each cache entry is named after all of them.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_STAMP = zlib.crc32(b"".join(s for s in _SOURCES if b"@kernel" in s or b"@step" in s))
_SUFFIX = f"_{_STAMP:08x}"
_CHECKSUM = b"spamloop crc32:"

# Kernels allocate nothing, so they can do without reference counts, which cost more than the work.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

# Widens a narrow or unsigned field, and keeps numba from compiling anew for a literal argument.
signed = cast(Callable[[Any], int], np.int64)


def kernel(function: _F) -> _F:
    """Compile for calls from Python, without the GIL. A fault of the disk cache costs only time."""
    function.__qualname__ += _SUFFIX
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled.enable_caching()
    files = _CacheFiles(compiled.stats.cache_path, function.__qualname__)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if not (known := len(compiled.overloads)):
            files.discard_damaged()
        # Reading may fail and then writing, after which the code is in memory.
        for _ in range(3):
            try:
                result = compiled(*arguments)
            except Exception as error:
                if not _is_fault_of_cache(error):
                    raise
                files.discard_all()
            else:
                if len(compiled.overloads) > known:
                    files.add_checksums()
                return result
        compiled = numba.njit(**_OPTIONS)(function)
        return compiled(*arguments)

    return cast(_F, call)


def step(function: _F) -> _F:
    """Compile into the kernels that call it. From Python it stays a plain function."""
    return register_jitable(**_OPTIONS, no_cpython_wrapper=True)(function)


class _CacheFiles(NamedTuple):
    """One kernel's. numba would run damaged code, so each file of code ends in a checksum."""

    folder: str | None
    name: str

    def add_checksums(self) -> None:
        for path in self._paths("nbc"):
            with suppress(OSError), path.open("r+b") as file:
                if _CHECKSUM not in (content := file.read()):
                    file.write(_CHECKSUM + zlib.crc32(content).to_bytes(4))

    def discard_damaged(self) -> None:
        for path in self._paths("nbc"):
            with suppress(OSError):
                # One without is new, or else cut short, which numba notices.
                code, mark, checksum = path.read_bytes().partition(_CHECKSUM)
                if mark and zlib.crc32(code).to_bytes(4) != checksum[:4]:
                    path.unlink()

    def discard_all(self) -> None:
        for path in self._paths("nb[ci]"):
            with suppress(OSError):
                path.unlink()

    def _paths(self, suffix: str) -> list[Path]:
        return list(Path(self.folder).glob(f"*.{self.name}-*.{suffix}")) if self.folder else []


def _is_fault_of_cache(error: Exception) -> bool:
    """It arose in numba's own code, before the kernel ran, and is no error of compiling."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    return not isinstance(error, NumbaError) and any(name.startswith("numba") for name in modules)


class _Waiting(event.Listener):
    """Says once why the caller waits, and pauses the collector, which only slows numba."""

    told = collecting = False

    def on_start(self, compiling: Any) -> None:
        if _is_kernel(compiling):
            if not self.told:
                log.warning("Compiling spamloop for this machine. This is done once: 20 s or so.")
                if compiling.data["dispatcher"].stats.cache_path:
                    _compile_the_rest_meanwhile()
            self.told, self.collecting = True, gc.isenabled()
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if _is_kernel(compiling) and self.collecting:
            gc.enable()


def _is_kernel(compiling: Any) -> bool:
    return bool(compiling.data["dispatcher"].py_func.__qualname__.endswith(_SUFFIX))


def _compile_the_rest_meanwhile() -> None:
    """Whatever that process has not cached in time, this one compiles for itself."""
    # Where Python is embedded, `sys.executable` is the host program.
    if (os.cpu_count() or 1) > 1 and Path(sys.executable or "").name.startswith("python"):
        with suppress(OSError):
            helper = subprocess.Popen(
                [sys.executable, "-P", "-m", "spamloop.model.precompile"],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            atexit.register(helper.wait)
            atexit.register(helper.kill)


waiting = _Waiting()
event.register("numba:compile", waiting)  # type: ignore[no-untyped-call]
