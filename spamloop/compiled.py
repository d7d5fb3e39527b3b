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
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

log = logging.getLogger("spamloop")

_F = TypeVar("_F", bound=Callable[..., Any])

# numba checks only a kernel's own file before it reuses cached code, though that code holds
# constants and kernels from other files. So each cache entry is named after all of them.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_STAMP = zlib.crc32(b"".join(s for s in _SOURCES if b"@kernel" in s or b"@step" in s))
_SUFFIX = f"_{_STAMP:08x}"

# Kernels allocate nothing, so they can do without reference counts, which cost more than the work.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

# Kernels have no closures, array expressions or branches on types for these to work on.
_IDLE_PASSES = (
    "inline_closure_likes",
    "nopython_rewrites",
    "dead_branch_prune",
    "inline_overloads",
)

# Widens a narrow or unsigned field, and keeps numba from compiling anew for a literal argument.
signed = cast(Callable[[Any], int], np.int64)


def kernel(function: _F) -> _F:
    """Compile for calls from Python, without the GIL, cached on disk where that is possible."""
    function.__qualname__ += _SUFFIX
    compiled = numba.njit(**_OPTIONS, pipeline_class=_KernelCompiler)(function)
    with suppress(RuntimeError):  # No folder is writable: each process compiles for itself.
        compiled.enable_caching()
    return cast(_F, compiled)


class _Waiting(event.Listener):
    """Says once why the caller waits, and pauses the collector, which only slows numba."""

    told = collecting = False

    def on_start(self, compiling: Any) -> None:
        if _is_kernel(compiling):
            if not self.told:
                log.warning("Compiling spamloop for this machine. This is done once: 10 s or so.")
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


class _KernelCode(JITCodeLibrary):
    """Optimised once. numba's other rounds serve to prune reference counts, and there are none.

    This takes numba's private methods, which is why pyproject.toml caps its version.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder(opt=2)  # type: ignore[no-untyped-call]
        builder.getModulePassManager().run(self._final_module, builder)


class _StepCode(_KernelCode):
    """It runs only as part of a kernel, so it needs no optimising or machine code of its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(Compiler):
    code: Any = _KernelCode

    def define_pipelines(self) -> Any:
        self.state.library = self.code(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()  # type: ignore[no-untyped-call]
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _IDLE_PASSES]
        return [pipeline]


class _StepCompiler(_KernelCompiler):
    code = _StepCode


def step(function: _F) -> _F:
    """Compile into the kernels that call it. From Python it stays a plain function."""
    options = {**_OPTIONS, "no_cpython_wrapper": True}
    return register_jitable(**options, pipeline_class=_StepCompiler)(function)
