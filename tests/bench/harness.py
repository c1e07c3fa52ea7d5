"""Running and timing our tools as whole processes, in the current directory."""

from __future__ import annotations

import fnmatch
import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
THREADS = int(os.environ.get("THREADS", "2"))
REPEATS = 3  # of each timing, on both sides; the shortest counts


def chosen(jobs: Collection[str]) -> list[str]:
    """The jobs that match the patterns on the command line, or all if there is none."""
    names: list[str] = []
    for pattern in sys.argv[1:] or ["*"]:
        matches = fnmatch.filter(jobs, pattern)
        if not matches:
            sys.exit(f"{pattern} matches none of: {' '.join(jobs)}")
        names += matches
    return names


def shell(command: str, threads: int = THREADS) -> str:
    # An inherited OPENBLAS_ setting could hold a peer back.
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    env["OMP_NUM_THREADS"] = str(threads)
    argv = ["bash", "-eo", "pipefail", "-c", command]
    return subprocess.run(argv, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def side_by_side(commands: list[str], threads: int = 1) -> list[str]:
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: shell(command, threads), commands))


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def fastest(work: Callable[[], T]) -> tuple[float, T]:
    return min((timed(work) for _ in range(REPEATS)), key=lambda run: run[0])


def seconds(command: str, threads: int = THREADS, repeats: int = REPEATS) -> float:
    """The shortest wall time of a command, by the clock of the shell that starts it."""
    clocked = f"a=$EPOCHREALTIME; {{ {command}; }} >/dev/null; echo $a $EPOCHREALTIME"
    clocks = (shell(clocked, threads).replace(",", ".").split() for _ in range(repeats))
    return min(float(end) - float(start) for start, end in clocks)


def per_iteration(run: Callable[[int], float], iterations: int) -> float:
    """Takes away start-up, loading and the first iteration."""
    once, many = (min(run(n) for _ in range(REPEATS)) for n in (1, iterations))
    return (many - once) / (iterations - 1)


def iteration_seconds(command: str, iterations: int) -> float:
    """Of one of our trainers, whose command has {} for its count of iterations."""
    return per_iteration(lambda n: seconds(command.format(n), repeats=1), iterations)


def megabytes(command: str, threads: int = THREADS) -> float:
    """Peak resident memory. The command is one process, or a pipeline that begins with it."""
    shell(f"/usr/bin/time -f %M -o memory {command} >/dev/null", threads)
    return int(Path("memory").read_text()) * 1024 / 1e6


def print_row(*cells: object) -> None:
    print(*(f"{c:.4g}" if isinstance(c, float) else c for c in cells), sep="\t", flush=True)
