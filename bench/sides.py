"""Times the sides of a row in turn.

Each side is a process. It prints "ready", and then for each line that it reads, a number of
seconds, repeats its work for at least that long and prints "SECONDS_A_CALL VALUE DESCRIPTION".
The value is one that the sides can be compared by, such as the evidence, or else nan.
"""
import contextlib
import math
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

ROUND_SECONDS = 0.1
ENOUGH_SECONDS = 3  # after two rounds, a side that has had this long sits out the rest


@dataclass
class Side:
    name: str
    command: Callable[[], list[str]]  # called late, since it writes the data
    peer: bool = False
    whole: bool = False  # an ordinary command, timed from its start to its end


@dataclass
class Result:
    peer: bool
    seconds: float = math.inf
    value: float = math.nan
    peak: float = math.nan  # resident bytes of the whole process
    growth: float = math.nan  # the part of that which came after "ready"
    description: str = ""
    output: str = ""  # of an ordinary command
    spent: float = 0
    error: str = ""


class Failure(Exception):
    pass


Round = Callable[[Result], float]


def last_line(errors: str, status: int) -> str:
    return errors.strip().rpartition("\n")[2] or f"exit status {status}"


@contextlib.contextmanager
def whole_command(command: list[str]) -> Iterator[Round]:
    def play(result: Result) -> float:
        start = time.perf_counter()
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise Failure(last_line(done.stderr, done.returncode))
        result.output = done.stdout
        return time.perf_counter() - start

    yield play


@contextlib.contextmanager
def server(command: list[str]) -> Iterator[Round]:
    def resident(field: str) -> float:
        """Under a launcher, that of the largest rank."""
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in [process.pid, *children])
        return 1024.0 * max(map(int, re.findall(field + r":\s*(\d+)", "".join(statuses))))

    def answer() -> str:
        assert process.stdout
        line = process.stdout.readline()
        if not line:
            status = process.wait()
            errors.seek(0)
            raise Failure(last_line(errors.read(), status))
        # Idle worker threads spin for a while, and would slow the next side.
        process.send_signal(signal.SIGSTOP)
        return line.strip()

    def play(result: Result) -> float:
        process.send_signal(signal.SIGCONT)
        print(ROUND_SECONDS, file=process.stdin, flush=True)
        seconds, value, result.description = answer().split(" ", 2)
        result.value, result.peak = float(value), resident("VmHWM")
        result.growth = result.peak - idle
        return float(seconds)

    with tempfile.TemporaryFile("w+") as errors, subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors,
            text=True) as process:
        try:
            answer()
            idle = resident("VmRSS")
            yield play
        finally:
            process.kill()


def measure(sides: list[Side], rounds: int) -> dict[str, Result]:
    """The best round of each side. A side that fails has an error, and the others go on."""
    results = {side.name: Result(side.peer) for side in sides}
    players: dict[str, Round] = {}
    with contextlib.ExitStack() as processes:
        for turn in range(rounds):
            for side in sides:
                result = results[side.name]
                if result.error or (turn >= 2 and result.spent > ENOUGH_SECONDS):
                    continue
                try:
                    if turn == 0:
                        start = whole_command if side.whole else server
                        players[side.name] = processes.enter_context(start(side.command()))
                    seconds = players[side.name](result)
                    result.seconds = min(result.seconds, seconds)
                    result.spent += seconds
                except (Failure, OSError) as failure:
                    result.error = str(failure)
    return results
