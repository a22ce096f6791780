"""Shares independent pieces of array work among the cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

Piece = TypeVar("Piece")

_ONE_AT_A_TIME = threading.Lock()
"""BLAS's thread count belongs to the process, so only one caller at a time may lower and restore it."""


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _threads() -> int:
    return int(min((library["num_threads"] for library in _blas().info()), default=1))


def ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """The pieces in order, each made on another thread while the one before is in use, if BLAS may use two."""
    if _threads() < 2:
        yield from pieces
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = pool.submit(next, pieces, None)
            yield piece


def share_out(pieces: Iterator[Piece], work: Callable[[Piece], object]) -> None:
    """Call ``work`` on each piece, on as many threads as BLAS may use. The pieces are drawn in order.

    BLAS is held to one thread meanwhile: a core that keeps one piece in its cache from start to end beats
    two that pass halves of it back and forth.
    """
    count = _threads()
    if count < 2 or not _ONE_AT_A_TIME.acquire(blocking=False):
        for piece in pieces:
            work(piece)
        return
    turn, failed = threading.Lock(), threading.Event()

    def worker() -> None:
        try:
            while not failed.is_set():
                with turn:
                    piece = next(pieces, None)
                if piece is None:
                    return
                work(piece)
        except BaseException:
            failed.set()
            raise

    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(count - 1) as pool:
            others = [pool.submit(worker) for _ in range(count - 1)]
            worker()
            for other in others:
                other.result()
    finally:
        _ONE_AT_A_TIME.release()
