"""Compiling hot loops with Numba: once for each installation, by one process at a time."""

# Numba's base classes have no annotations.
# mypy: allow-untyped-calls

import hashlib
import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from .user_cache import is_writable, user_cache

_HERE = Path(__file__).parent
_INLINED = [hashlib.sha256(file.read_bytes()).digest() for file in _HERE.glob("lanes.py")]

_log = logging.getLogger("samehand")


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile it at its first call, and keep the result.

    That goes stale only with the kernel's own file and with `lanes.py`, so a kernel calls nothing
    and reads no constant from any other file.
    """
    return cast(Function, _Kernel(function))


def announce_first_run() -> bool:
    """Whether it is one. Only the first process to ask is told so, and tells the user."""
    sources = (file.read_bytes() for file in sorted(_HERE.glob("*.py")))
    kernels = [source for source in sources if b"\n@kernel" in source]
    digest = hashlib.sha256(b"".join([numba.__version__.encode(), *kernels, *_INLINED]))
    try:
        (_folder() / f"announced-{digest.hexdigest()[:16]}").touch(exist_ok=False)
    except FileExistsError:
        return False
    _log.warning("compiling for this machine. That takes a minute or two, and is done only once.")
    return True


@cache
def _folder() -> Path:
    folder = _HERE / "__pycache__"
    if not is_writable(folder):
        folder = user_cache() / "kernels" / hashlib.sha256(bytes(_HERE)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(_folder())


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Files

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.turn = ExitStack()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """After a miss, other processes wait until `turn` is closed, and then find the result."""
        if found := super().load_overload(sig, target_context):
            return found
        from filelock import FileLock

        self.turn.enter_context(FileLock(_folder() / f"{self._impl.filename_base}.lock"))
        if not (found := super().load_overload(sig, target_context)):
            announce_first_run()
        return found

    def _index_key(self, sig: Any, codegen: Any) -> tuple[object, ...]:
        is_checked = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        return *super()._index_key(sig, codegen), is_checked, *_INLINED


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        options = {"nopython": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
        super().__init__(function, targetoptions=options)
        self._cache = _Cache(function)

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, self._cache.turn:
            return super().compile(sig)
