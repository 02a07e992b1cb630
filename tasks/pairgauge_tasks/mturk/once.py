"""A cached property for things that cost a call to make."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class _Locked(cached_property[Value]):
    def __init__(self, make: Callable[[Any], Value]) -> None:
        super().__init__(make)
        self._one_maker = threading.RLock()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with self._one_maker:
            return super().__get__(instance, owner)


def made_once(make: Callable[[Any], Value]) -> cached_property[Value]:
    """From Python 3.12 on, `cached_property` lets each thread of a batch make its own."""
    return _Locked(make)
