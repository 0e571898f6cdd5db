"""The Lua interpreters that sessions run in: lending them, and keeping them sound over a fork."""
import contextlib
import os
import threading
import time
import weakref
from typing import Any

from . import _engine

_MOST_IDLE = 16
#: Each takes nearly a megabyte, so beyond this many, models take turns in the same ones.
_MOST_FOR_MODELS = 128
_SECONDS_BEFORE_FORK = 1.0


class Lost:
    """In a forked child, the lock of an interpreter that another thread was using."""

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        return False

    def __enter__(self) -> None:
        raise RuntimeError("another thread was using this when the process was forked; make it "
                           "again in the child, or pass it there as an argument")

    def __exit__(self, *_: object) -> None:
        pass


class Interpreter:
    """The loan of a state. Its edition says which kernels and likelihoods it knows."""

    def __init__(self, state: _engine.State, edition: int) -> None:
        self.state, self.edition = state, edition
        self.lock: Any = threading.RLock()
        _living.add(self)

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):  # Python is ending
            if self.edition == pool.edition and len(pool.idle) < _MOST_IDLE:
                pool.idle.append((self.edition, self.state))


class Pool:
    def __init__(self) -> None:
        #: Kernels are defined in this one, and each new one starts with a copy of its library.
        self.first = Interpreter(_engine.State(None), -1)
        self.edition, self.turn = 0, 0
        self.idle: list[tuple[int, _engine.State]] = []
        self.for_models: weakref.WeakValueDictionary[int, Interpreter] = (
            weakref.WeakValueDictionary())

    def lend(self) -> Interpreter:
        with self.first.lock:
            while self.idle:
                edition, state = self.idle.pop()
                if edition == self.edition:
                    return Interpreter(state, edition)
            return Interpreter(_engine.State(self.first.state), self.edition)

    def lend_for_model(self) -> Interpreter:
        with self.first.lock:
            self.turn += 1
            if len(self.for_models) >= _MOST_FOR_MODELS:
                current = [one for one in self.for_models.values() if one.edition == self.edition]
                if len(current) >= _MOST_FOR_MODELS:
                    return current[self.turn % len(current)]
            self.for_models[self.turn] = lent = self.lend()
            return lent


def _before_fork() -> None:
    """Gives other threads a moment to finish their calls, so that the child can use everything."""
    _forking.acquire()
    deadline = time.monotonic() + _SECONDS_BEFORE_FORK
    with pool.first.lock:
        others = set(_living) - {pool.first}
    _stilled.extend(one for one in others
                    if one.lock.acquire(timeout=max(0, deadline - time.monotonic())))
    pool.first.lock.acquire()
    _stilled.append(pool.first)


def _after_fork(is_child: bool) -> None:
    for one in set(_living).difference(_stilled) if is_child else ():
        one.edition, one.lock = -1, Lost()
    while _stilled:
        _stilled.pop().lock.release()
    _forking.release()


_living: weakref.WeakSet[Interpreter] = weakref.WeakSet()
_stilled: list[Interpreter] = []
_forking = threading.Lock()
pool = Pool()
os.register_at_fork(before=_before_fork, after_in_parent=lambda: _after_fork(False),
                    after_in_child=lambda: _after_fork(True))
