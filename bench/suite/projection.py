"""Speed-ups on more nodes than there are cores to time, projected from the counts of one run."""

import math

from runs import Run

NODE_COUNTS = [8, 16, 32, 64]
NETWORK = "100 Gbit/s, and 5 µs a message beyond the CPU time that was measured"
BYTES_PER_SECOND = 12.5e9
SECONDS_PER_MESSAGE = 5e-6

# On N nodes, a node's page traffic is in proportion to N to this power: a fixed matrix or boundary, a panel of a
# square grid, an equal share of all the data, the surface of a share of space.
TRAFFIC_EXPONENTS = {"mm": 0, "sor": 0, "water": 0, "lu": -1 / 2, "fft": -1, "radix": 0, "barnes": -2 / 3}


def speed_ups(name: str, alone: Run, counted: Run, barrier: Run, barriers: int) -> dict[int, float]:
    """Nothing overlaps: a round takes the compute share, the busiest node's protocol work, and the barriers.

    A barrier takes its manager's CPU time and messages, which grow with the number of nodes.
    """
    nodes = len(counted.nodes)
    one_barrier = barrier.busiest("cpu_nanoseconds") / 1e9 + barrier.busiest("messages_sent") * SECONDS_PER_MESSAGE
    busiest = (
        counted.busiest("cpu_nanoseconds") / 1e9
        + counted.busiest("messages_sent") * SECONDS_PER_MESSAGE
        + counted.busiest("bytes_sent") / BYTES_PER_SECOND
    )
    paging = max(0.0, busiest - alone.warm_seconds / nodes - barriers * one_barrier)
    return {
        count: alone.warm_seconds
        / (
            alone.warm_seconds / count
            + paging * math.pow(count / nodes, TRAFFIC_EXPONENTS[name])
            + barriers * one_barrier * count / nodes
        )
        for count in NODE_COUNTS
    }
