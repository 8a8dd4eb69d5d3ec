"""Critical sections that the cycle collector cannot enter.

The collector may run at any allocation, and with it any `__del__`. One that used a device in the
middle of a call would submit queued work twice, or wait for a lock that never comes free. So
collection is put off until the call returns.
"""

from __future__ import annotations

import functools
import gc
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def locked(path: str) -> Callable[[Function], Function]:
    """Run a function with the collector paused, holding the lock at `path` in its first argument.

    This is no context manager because Ctrl-C can skip an `__exit__` that is written in Python.
    """
    lock_of = operator.attrgetter(path)

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            with lock_of(arguments[0]):
                collecting = gc.isenabled()
                try:
                    gc.disable()
                    return function(*arguments, **named)
                finally:
                    if collecting:
                        gc.enable()

        return cast(Function, call)

    return decorate
