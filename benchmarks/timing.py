"""Times our path beside a peer's, in one run."""

import time
import tracemalloc
from collections.abc import Callable

Work = Callable[[], object]


def race(title: str, ours: Work, peer: Work, peer_name: str, rounds: int = 5) -> float:
    """Print and return the peer's best time over ours. The two take turns, after one round to warm up."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds + 1):
        for work, taken in zip((ours, peer), times, strict=True):
            began = time.perf_counter()
            work()
            taken.append(time.perf_counter() - began)
    mine, theirs = (min(taken[1:]) for taken in times)
    print(f"{title}: fdframe {mine:.4g} s, {peer_name} {theirs:.4g} s, ratio {theirs / mine:.2f}")
    return theirs / mine


def peak_megabytes(work: Work) -> float:
    """The most memory that ``work`` holds at once, beyond what was there before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
