"""Starts the suite's programs, and reads what they print."""

import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

HEAP = "-Xmx3g"
TIME_LIMIT_SECONDS = 900
# Until then code is being compiled, and homes and forecasts are settling.
WARM_UP_ROUNDS = 4
COUNTED_ROUNDS = 1
MAX_UNPAIRED_ROUNDS = 3

Counters = dict[str, float]


@dataclass
class Run:
    """One configuration. Times are for one operation, which in the larger programs is a whole round."""

    result: float
    size: int
    cold_seconds: float
    warm_seconds: float
    round_seconds: list[float]
    # Whether each round was timed next to the same round of the other paired runs.
    is_paired: bool = False
    # For each node, the mean over the counted rounds, which come after the timed ones.
    nodes: list[Counters] = field(default_factory=list)

    def over(self, other: "Run") -> float:
        if self.is_paired and other.is_paired:
            return statistics.median(mine / theirs for mine, theirs in zip(self.round_seconds, other.round_seconds))
        return self.warm_seconds / other.warm_seconds

    def total(self, counter: str) -> float:
        return sum(node[counter] for node in self.nodes)

    def busiest(self, counter: str) -> float:
        return max(node[counter] for node in self.nodes)


def pooled(runs: list[Run]) -> Run:
    """The times of all the processes, and the counts of the middle one."""
    seconds = [each for run in runs for each in run.round_seconds]
    return replace(
        sorted(runs, key=lambda run: run.warm_seconds)[len(runs) // 2],
        cold_seconds=statistics.median(run.cold_seconds for run in runs),
        warm_seconds=statistics.median(seconds),
        round_seconds=seconds,
    )


def counters_of(snapshot: dict[str, Any]) -> list[Counters]:
    return [
        counts | {"cpu_nanoseconds": (times["cpu_user"] + times["cpu_system"]) * 1e9 - counts["polling_nanoseconds"]}
        for counts, times in zip(snapshot["nodes"], snapshot["time"])
    ]


def parse(lines: list[str]) -> Run:
    *rounds, last = [json.loads(line) for line in lines]
    seconds = [each["nanos"] / 1e9 / last["operations"] for each in rounds if "nanos" in each]
    warm = seconds[WARM_UP_ROUNDS:]
    run = Run(last["result"], last["size"], seconds[0], statistics.median(warm), warm)
    if counted := [each for each in rounds if "after" in each]:
        pairs = [zip(counters_of(each["before"]), counters_of(each["after"])) for each in counted]
        run.nodes = [
            {
                name: statistics.mean(after[name] - before[name] for before, after in node) / last["operations"]
                for name in node[0][0]
            }
            for node in zip(*pairs)
        ]
    return run


@dataclass
class Command:
    """The rounds go between the two lists of words."""

    label: str
    before: list[str]
    after: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)


class Process:
    """Runs so many rounds. `Suite` then waits, idle, and runs one more for each byte of input."""

    def __init__(self, command: Command, rounds: int) -> None:
        self.label = command.label
        self.lines: list[str] = []
        self.child = subprocess.Popen(
            [*command.before, str(rounds), *command.after],
            env=os.environ | command.settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read(self, count: int | None) -> None:
        """So many lines, or all that are left."""
        assert self.child.stdout
        limit = threading.Timer(TIME_LIMIT_SECONDS, self.child.terminate)
        limit.start()
        try:
            lines = list(itertools.islice(self.child.stdout, count))
            if len(lines) != count and (self.child.wait() != 0 or count is not None):
                sys.exit(f"{self.label} failed with status {self.child.returncode}")
        finally:
            limit.cancel()
        self.lines += lines

    def one_round(self) -> None:
        assert self.child.stdin
        with suppress(BrokenPipeError):
            os.write(self.child.stdin.fileno(), b"\n")
        self.read(1)

    def finish(self) -> Run:
        assert self.child.stdin
        self.child.stdin.close()
        self.read(None)
        return parse(self.lines)


def progress(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


@dataclass
class Runner:
    home: Path
    classes: Path
    java: str
    hostfile: Path | None
    timed_rounds: int
    results: dict[str, float] = field(default_factory=dict)

    def stock(self, name: str, threads: int) -> Command:
        class_path = os.pathsep.join([str(self.classes), str(self.home / "lib/cojvm.jar")])
        return Command(f"java, {threads} threads", [self.java, HEAP, "-cp", class_path, *self.suite(name, threads)])

    def cojvm(self, name: str, nodes: int, threads: int, tcp: bool = False, stays_spread: bool = False) -> Command:
        hosts = ["--hostfile", str(self.hostfile)] if self.hostfile else []
        command = [str(self.home / "bin/cojvm-launch"), "-n", str(nodes), *hosts, HEAP, "-cp", str(self.classes)]
        command += [f"-DcountedRounds={COUNTED_ROUNDS}"] if nodes > 1 and not tcp else []
        command += ["--placement=spread"] if stays_spread else []
        label = f"CoJVM, {threads} threads on {nodes} nodes" + (" over TCP" if tcp else "")
        return Command(label, command + self.suite(name, threads), settings={"UCX_TLS": "tcp,self"} if tcp else {})

    def mpi(self, name: str, ranks: int, size: int) -> Command:
        one_host = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split()
        command = ["mpirun", "-n", str(ranks), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        command += ["--hostfile", str(self.hostfile), "--map-by", "node"] if self.hostfile else one_host
        return Command(f"MPI, {ranks} ranks", [*command, str(self.home / "bin/message-passing"), name], [str(size)])

    def suite(self, name: str, threads: int) -> list[str]:
        return ["-Dpaced=true", "Suite", name, str(threads)]

    def unpaired(self, name: str, command: Command) -> Run:
        process = Process(command, WARM_UP_ROUNDS + min(self.timed_rounds, MAX_UNPAIRED_ROUNDS))
        try:
            return self.finish(name, process)
        finally:
            process.child.terminate()

    def paired(self, name: str, commands: dict[str, Command]) -> dict[str, Run]:
        """A machine's speed drifts, so the processes live side by side and take turns at single rounds."""
        processes: list[Process] = []
        try:
            progress(f"{name}: warming up ", end="")
            for command in commands.values():
                processes.append(Process(command, WARM_UP_ROUNDS))
                processes[-1].read(WARM_UP_ROUNDS)
                progress(".", end="")
            progress(" timing ", end="")
            for first in range(self.timed_rounds):
                for place in range(first, first + len(processes)):
                    processes[place % len(processes)].one_round()
                progress(".", end="")
            progress("")
            return {key: replace(self.finish(name, each), is_paired=True) for key, each in zip(commands, processes)}
        finally:
            for process in processes:
                process.child.terminate()

    def finish(self, name: str, process: Process) -> Run:
        progress(f"{name}: {process.label} ... ", end="")
        run = process.finish()
        expected = self.results.setdefault(name, run.result)
        if not math.isclose(run.result, expected, rel_tol=1e-8, abs_tol=1e-8):
            sys.exit(f"its result is {run.result}, and not {expected}")
        progress(f"{run.warm_seconds * 1e3:.3f} ms")
        return run
