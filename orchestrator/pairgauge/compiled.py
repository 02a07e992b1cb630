"""Compiling inner loops once, and keeping the result wherever this user can write."""

import hashlib
import inspect
import os
import stat
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")


def compiled(sources: Path | None = None, **options: Any) -> Callable[[Function], Function]:
    """Serial, because Numba's own threads abort a forked Celery worker. Ours can share the work.

    `sources` is the folder of all that the function calls, if that is not just its own.
    """
    jit = numba.njit(cache=True, nogil=True, **options)

    def decorate(function: Function) -> Function:
        # Numba's cache watches only the function's own file, but is keyed by this name.
        folder = sources or Path(inspect.getfile(function)).parent
        function.__qualname__ += f"_{_digest_of_folder(folder)}"
        try:
            return cast("Function", jit(function))
        except RuntimeError:  # Numba can write neither beside the package nor in the user's home.
            numba.config.CACHE_DIR = _private_folder()  # type: ignore[attr-defined]
            return cast("Function", jit(function))

    return decorate


def in_threads(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Does the jobs on up to NUMBA_NUM_THREADS threads, and gives their results in order."""
    threads = min(numba.config.NUMBA_NUM_THREADS, len(jobs))  # type: ignore[attr-defined]
    if threads < 2:
        return list(map(work, jobs))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))


@cache
def _digest_of_folder(folder: Path) -> str:
    """A compiled function holds copies of the functions and constants that it takes from there."""
    sources = b"".join(file.read_bytes() for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]


@cache
def _private_folder() -> str:
    """The cache holds code, so a folder that somebody else could have filled will not do."""
    folder = Path(tempfile.gettempdir(), f"pairgauge-kernels-{os.getuid()}")
    if not os.path.lexists(folder):
        folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    private = (found.st_uid, found.st_mode & 0o170077) == (os.getuid(), stat.S_IFDIR)
    return str(folder) if private else tempfile.mkdtemp(prefix="pairgauge-kernels-")
