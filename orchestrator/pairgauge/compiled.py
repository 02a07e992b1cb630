"""Compiling inner loops once, and keeping the result wherever this user can write."""

import os
import stat
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Serial, because Numba's own threads abort a forked Celery worker. Ours can share the work.

    What the function calls must be in its own file: the cache watches no other.
    """
    jit = numba.njit(cache=True, nogil=True, **options)

    def decorate(function: Function) -> Function:
        try:
            return cast("Function", jit(function))
        except RuntimeError:  # Numba can write neither beside the package nor in the user's home.
            numba.config.CACHE_DIR = _private_folder()  # type: ignore[attr-defined]
            return cast("Function", jit(function))

    return decorate


@cache
def _private_folder() -> str:
    """The cache holds code, so a folder that somebody else could have filled will not do."""
    folder = Path(tempfile.gettempdir(), f"pairgauge-kernels-{os.getuid()}")
    if not os.path.lexists(folder):
        folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    private = (found.st_uid, found.st_mode & 0o170077) == (os.getuid(), stat.S_IFDIR)
    return str(folder) if private else tempfile.mkdtemp(prefix="pairgauge-kernels-")
