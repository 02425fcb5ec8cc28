"""Tables and a plot from the suite's runs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from matplotlib.figure import Figure  # type: ignore[import]

import projection
from runs import Run

# By program, and then by configuration.
Results = dict[str, dict[str, Run]]
Column = Callable[[str, dict[str, Run]], float]

# Lobosco, Silva, Loques and Amorim (2003), on an interpreter.
PUBLISHED_SPEED_UPS = {
    "mm": {2: 2.0, 4: 4.0, 8: 7.8},
    "lu": {2: 2.0, 4: 3.8, 8: 7.0},
    "radix": {2: 1.8, 4: 3.5, 8: 6.3},
    "fft": {2: 1.8, 4: 3.5, 8: 6.1},
    "sor": {2: 1.8, 4: 3.3, 8: 6.8},
}
BARRIERS_PER_ROUND = {"mm": 1, "lu": 129, "radix": 7, "fft": 3, "sor": 151, "barnes": 25, "water": 5}
SOR_ITERATIONS = 75
FFT_TRANSPOSES = 3


def table(title: str, results: Results, columns: dict[str, Column], digits: int = 2) -> Iterator[str]:
    """A cell whose run is missing stays empty, and a row without cells is left out."""

    def cell(column: Column, name: str) -> str:
        try:
            value = column(name, results[name])
        except KeyError:
            return ""
        return f"{value:,.0f}" if value >= 100 else f"{value:.{digits}f}"

    rows = {name: [cell(column, name) for column in columns.values()] for name in results}
    lines = [f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items() if any(cells)]
    if lines:
        yield f"| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}\n" + "\n".join(lines) + "\n"


def warm(configuration: str, unit: float = 1e-3) -> Column:
    return lambda _, runs: runs[configuration].warm_seconds / unit


def cold(configuration: str) -> Column:
    return lambda _, runs: runs[configuration].cold_seconds * 1e3


def ratio(configuration: str, other: str) -> Column:
    return lambda _, runs: runs[configuration].over(runs[other])


def total(configuration: str, counter: str, unit: float = 1) -> Column:
    return lambda _, runs: runs[configuration].total(counter) / unit


def mean_millis(counter: str) -> Column:
    return lambda _, runs: runs["cluster"].total(counter) / len(runs["cluster"].nodes) / 1e6


def compute_millis(_: str, runs: dict[str, Run]) -> float:
    run = runs["cluster"]
    return (run.total("cpu_nanoseconds") - run.total("handler_nanoseconds")) / len(run.nodes) / 1e6


def protocol_counts(configuration: str) -> dict[str, Column]:
    return {
        "Faults": total(configuration, "page_faults"),
        "Pages fetched": total(configuration, "page_fetches"),
        "Diffs": total(configuration, "diffs_sent"),
        "of arrays": total(configuration, "array_diffs_sent"),
        "Tokens": total(configuration, "tokens_granted"),
        "Messages": total(configuration, "messages_sent"),
        "MB": total(configuration, "bytes_sent", 1e6),
    }


def moved_over_needed(name: str, runs: dict[str, Run]) -> float:
    """For SOR, a row each way over each boundary in an iteration. For FFT, all but the diagonal blocks."""
    run = runs["counted"]
    nodes = len(run.nodes)
    needed = {
        "sor": SOR_ITERATIONS * 2 * (nodes - 1) * run.size * 8,
        "fft": FFT_TRANSPOSES * run.size * 16 * (nodes - 1) / nodes,
    }
    return run.total("array_bytes_sent") / needed[name]


def one_node_over_busiest(_: str, runs: dict[str, Run]) -> float:
    return runs["alone"].warm_seconds * 1e9 / runs["counted"].busiest("cpu_nanoseconds")


def projected(results: Results, nodes: int) -> Column:
    return lambda name, runs: projection.speed_ups(
        name, runs["alone"], runs["counted"], results["barrier"]["counted"], BARRIERS_PER_ROUND[name]
    )[nodes]


def tables(programs: Results, micro: Results, nodes: int, counted_nodes: int) -> Iterator[str]:
    yield from table(f"Warm, {nodes} threads", programs, {
        "`java` ms": warm("java"),
        f"{nodes} nodes ms": warm("cluster"),
        "over `java`": ratio("cluster", "java"),
        "TCP over `java`": ratio("tcp", "java"),
        "over 1 node": ratio("cluster", "one node"),
        "MPI ms": warm("mpi"),
        "1 thread ms": warm("alone"),
        "Speed-up": ratio("alone", "cluster"),
        "Published": lambda name, _: PUBLISHED_SPEED_UPS[name][nodes],
    })
    yield from table("First round, ms", programs, {
        "`java`": cold("java"), "1 node": cold("one node"), f"{nodes} nodes": cold("cluster"), "TCP": cold("tcp"),
    })
    waits = {kind.title(): mean_millis(f"{kind}_nanoseconds") for kind in ["page", "lock", "collection", "handler"]}
    yield from table("A node's ms in a round", programs, {
        "Compute": compute_millis,
        "Barrier": mean_millis("barrier_nanoseconds"),
    } | waits, 1)
    yield from table(f"A round on {nodes} nodes", programs, protocol_counts("cluster"), 0)
    yield from table(f"A round on {counted_nodes} nodes", programs, protocol_counts("counted") | {
        "Moved over needed": moved_over_needed,
        "1 thread's time over the busiest node's CPU": one_node_over_busiest,
    })
    yield from table("µs each", micro, {
        "`java`": warm("java", 1e-6),
        "1 node": warm("one node", 1e-6),
        f"{nodes} nodes": warm("cluster", 1e-6),
        "TCP": warm("tcp", 1e-6),
        f"Messages, {nodes} nodes": total("cluster", "messages_sent"),
        f"on {counted_nodes // 2}": total("half counted", "messages_sent"),
        f"on {counted_nodes}": total("counted", "messages_sent"),
    }, 1)
    yield from table(f"Projected speed-up: {projection.NETWORK}", programs, {
        f"{count} nodes": projected(programs | micro, count) for count in projection.NODE_COUNTS
    }, 1)


def plot(programs: Results, nodes: int, path: Path) -> None:
    labels = {"one node": "CoJVM, 1 node", "cluster": f"CoJVM, {nodes} nodes", "tcp": f"CoJVM, {nodes} nodes over TCP"}
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.subplots()
    for index, (configuration, label) in enumerate(labels.items()):
        heights = [ratio(configuration, "java")(name, runs) for name, runs in programs.items()]
        bars = axes.bar([place + (index - 1) * 0.28 for place in range(len(programs))], heights, 0.28, label=label)
        axes.bar_label(bars, fmt="%.1f", fontsize=8)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xticks(range(len(programs)), list(programs))
    axes.set_ylabel(f"Time over HotSpot's, {nodes} threads")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
