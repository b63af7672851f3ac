"""The decorator that compiles hot loops."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with Numba.

    Numba's cache only notices changes to a kernel's own file, so a kernel calls no kernel and
    reads no constant from another file.
    """
    options = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
    return cast(Function, cast(Any, numba).njit(**options)(function))
