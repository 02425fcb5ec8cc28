"""Starts the suite's programs, and reads what they print."""

import json
import math
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HEAP = "-Xmx3g"
TIME_LIMIT_SECONDS = 900
# Until then code is being compiled, and homes and forecasts are settling.
WARM_UP_ROUNDS = 4
COUNTED_ROUNDS = 1

Counters = dict[str, float]


@dataclass
class Run:
    """One process. Times are for one operation, which in the larger programs is a whole round."""

    result: float
    size: int
    cold_seconds: float
    warm_seconds: float
    # For each node, the mean over the counted rounds, which come after the timed ones.
    nodes: list[Counters] = field(default_factory=list)

    def total(self, counter: str) -> float:
        return sum(node[counter] for node in self.nodes)

    def busiest(self, counter: str) -> float:
        return max(node[counter] for node in self.nodes)


def counters_of(snapshot: dict[str, Any]) -> list[Counters]:
    return [
        counts | {"cpu_nanoseconds": (times["cpu_user"] + times["cpu_system"]) * 1e9 - counts["polling_nanoseconds"]}
        for counts, times in zip(snapshot["nodes"], snapshot["time"])
    ]


def parse(output: str) -> Run:
    *rounds, last = [json.loads(line) for line in output.splitlines()]
    seconds = [each["nanos"] / 1e9 / last["operations"] for each in rounds if "nanos" in each]
    run = Run(last["result"], last["size"], seconds[0], statistics.median(seconds[WARM_UP_ROUNDS:]))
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
class Runner:
    home: Path
    classes: Path
    java: str
    hostfile: Path | None
    timed_rounds: int
    results: dict[str, float] = field(default_factory=dict)

    def stock(self, name: str, threads: int) -> Run:
        class_path = os.pathsep.join([str(self.classes), str(self.home / "lib/cojvm.jar")])
        command = [self.java, HEAP, "-cp", class_path, *self.suite(name, threads)]
        return self.run(name, f"java, {threads} threads", command)

    def cojvm(self, name: str, nodes: int, threads: int, tcp: bool = False) -> Run:
        hosts = ["--hostfile", str(self.hostfile)] if self.hostfile else []
        command = [str(self.home / "bin/cojvm-launch"), "-n", str(nodes), *hosts, HEAP, "-cp", str(self.classes)]
        command += [f"-DcountedRounds={COUNTED_ROUNDS}"] if nodes > 1 and not tcp else []
        label = f"CoJVM, {threads} threads on {nodes} nodes" + (" over TCP" if tcp else "")
        return self.run(name, label, command + self.suite(name, threads), {"UCX_TLS": "tcp,self"} if tcp else {})

    def mpi(self, name: str, ranks: int, size: int) -> Run:
        one_host = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split()
        command = ["mpirun", "-n", str(ranks), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        command += ["--hostfile", str(self.hostfile), "--map-by", "node"] if self.hostfile else one_host
        command += [str(self.home / "bin/message-passing"), name, self.rounds(), str(size)]
        return self.run(name, f"MPI, {ranks} ranks", command)

    def rounds(self) -> str:
        return str(WARM_UP_ROUNDS + self.timed_rounds)

    def suite(self, name: str, threads: int) -> list[str]:
        return ["Suite", name, str(threads), self.rounds()]

    def run(self, name: str, label: str, command: list[str], settings: dict[str, str] | None = None) -> Run:
        print(f"{name}: {label} ... ", end="", file=sys.stderr, flush=True)
        done = subprocess.run(
            command, env=os.environ | (settings or {}), stdout=subprocess.PIPE, text=True, timeout=TIME_LIMIT_SECONDS
        )
        if done.returncode != 0:
            sys.exit(f"failed with status {done.returncode}")
        run = parse(done.stdout)
        expected = self.results.setdefault(name, run.result)
        if not math.isclose(run.result, expected, rel_tol=1e-8, abs_tol=1e-8):
            sys.exit(f"its result is {run.result}, and not {expected}")
        print(f"{run.warm_seconds * 1e3:.3f} ms", file=sys.stderr)
        return run
