"""Threads, processes, Ctrl-C and progress."""
import contextlib
import io
import multiprocessing
import os
import signal
import threading
import time
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from common import Case, near, surface

import covary
from covary import Model

X, Y = surface(60)
PATIENCE = 120
SHARED = Model(X, Y)


def fitted(seed: int) -> float:
    return float(Model(*surface(60, seed=seed), kernel=covary.kernels.se()).fit().evidence)


def inherited(_: int) -> float:
    return SHARED.evidence()


def endless() -> Any:
    return Model(*surface(300)).fit(restarts=10_000)


class Terminal(io.StringIO):
    """Presses Ctrl-C when progress first shows."""

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not self.tell():
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        return super().write(text)


@contextlib.contextmanager
def alarm(handler: Callable[..., Any]) -> Iterator[None]:
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


class Threads(Case):
    def test_threads_get_what_one_gets(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            near(list(pool.map(fitted, range(8))), list(map(fitted, range(8))), 1e-6)
            near([p.sd[0] for p in pool.map(SHARED.predict, X[:, None])], SHARED.predict(X).sd)

    def test_a_model_and_its_clone_work_at_the_same_time(self) -> None:
        meeting, waiting = threading.Barrier(2, timeout=PATIENCE), [False]

        def mean(x: Any) -> float:
            if waiting[0]:
                meeting.wait()
            return 0
        m = Model(X, Y, mean=mean)
        models, waiting[0] = [m, m.clone()], True
        with ThreadPoolExecutor(2) as pool:
            near(*(p.mean for p in pool.map(Model.predict, models, [X[:1]] * 2)))

    def test_python_runs_while_the_engine_does(self) -> None:
        # Only a thread that gets the interpreter's lock can end this call.
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        self.assertRaises(KeyboardInterrupt, endless)


class Processes(Case):
    def test_pools_of_each_kind(self) -> None:
        big = Model(*surface(600))
        expected = big.evidence()  # which starts the worker threads
        for method in "fork", "spawn":
            with multiprocessing.get_context(method).Pool(2) as pool:
                near(pool.map_async(Model.evidence, [big, big]).get(PATIENCE), [expected] * 2)
                near(pool.map_async(inherited, range(2)).get(PATIENCE), [SHARED.evidence()] * 2)

    def test_a_child_never_waits_for_a_thread_that_it_lacks(self) -> None:
        inside, done = threading.Event(), threading.Event()

        def mean(x: float) -> float:
            if x == 9:
                inside.set()
                done.wait(PATIENCE)
            return 0

        def child() -> None:
            self.assertRaisesRegex(RuntimeError, "forked", m.evidence)
            near(Model(X, Y).evidence(), SHARED.evidence())
        m = Model([1, 2], [1, 2], mean=mean)
        thread = threading.Thread(target=m.predict, args=[[9]])
        thread.start()
        inside.wait(PATIENCE)
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join(PATIENCE)
        done.set()
        thread.join()
        self.assertEqual(process.exitcode, 0)


class Interrupts(Case):
    def test_progress_shows_and_is_cleared_after_ctrl_c(self) -> None:
        with contextlib.redirect_stderr(Terminal()) as terminal:
            self.assertRaises(KeyboardInterrupt, endless)
        self.assertRegex(terminal.getvalue(), r"^\r\[\d+ s\] \w.*\r +\r$")

    def test_a_model_is_usable_after_ctrl_c(self) -> None:
        m = Model(*surface(300))
        before = m.evidence()
        with alarm(signal.default_int_handler):
            self.assertRaises(KeyboardInterrupt, m.fit, restarts=10_000)
        self.assertGreaterEqual(m.evidence(), before - 1e-6)

    def test_a_search_gives_its_best_but_lets_other_signals_through(self) -> None:
        def expire(*_: object) -> None:
            raise TimeoutError
        with contextlib.redirect_stderr(Terminal()):
            self.assertEqual(covary.search(X, Y, seconds=PATIENCE, count=100_000).stopped,
                             "interrupted")
        with alarm(expire):
            self.assertRaises(TimeoutError, covary.search, X, Y, seconds=PATIENCE, count=100_000)

    def test_ctrl_c_in_an_objective_ends_the_run(self) -> None:
        with alarm(signal.default_int_handler):
            self.assertRaises(KeyboardInterrupt, covary.minimize, lambda x: time.sleep(PATIENCE),
                              np.array([[0, 1]]).tolist())


if __name__ == "__main__":
    unittest.main()
