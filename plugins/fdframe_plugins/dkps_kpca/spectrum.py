"""The leading eigenpairs of a centred kernel matrix."""

import numpy as np

from fdframe.plugin import Floats

NEGLIGIBLE = 1e-10
"""Eigenvalues under this share of the largest are rounding."""
BLOCK = 8
TOLERANCE = 1e-10
STRIP = 40
"""The matrix is multiplied so many rows at a time, which BLAS does without first copying them."""


def count_for(eigenvalues: Floats, wanted: float) -> int:
    """How many of these, largest first, add up to ``wanted``. One more than there are, if they fall short."""
    return int(np.searchsorted(np.cumsum(eigenvalues), wanted)) + 1


def all_pairs(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues that are not negligible, largest first, and their vectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    real = np.flatnonzero(values > NEGLIGIBLE * values[-1])[::-1]
    return values[real], vectors[:, real]


def leading_pairs(matrix: Floats, share: float, count: int | None) -> tuple[Floats, Floats]:
    """As ``all_pairs``, but it may stop at the first ``count``, or else at those that hold ``share`` of the trace.

    Block Lanczos, which unlike the libraries' partial solvers need not be told the count beforehand. If many
    pairs are wanted the full decomposition is quicker, and takes over.
    """
    size, wanted = len(matrix), share * np.trace(matrix)
    most = size // 3 // BLOCK * BLOCK
    basis, images, projected = np.empty((most, size)), np.empty((most, size)), np.zeros((most, most))
    block = np.random.default_rng(0).standard_normal((BLOCK, size))
    next_look = 0.0
    for end in range(BLOCK, most + 1, BLOCK):
        old, new = basis[: end - BLOCK], slice(end - BLOCK, end)
        for _ in range(2):  # Once the matrix's range is used up, the first pass leaves only rounding.
            block = np.linalg.qr((block - block @ old.T @ old).T)[0].T
        basis[new] = block
        images[new] = block = np.vstack([matrix[at : at + STRIP] @ block.T for at in range(0, size, STRIP)]).T
        projected[new, :end] = block @ basis[:end].T
        if end < next_look:
            continue
        next_look = 1.15 * end
        values, mixes = np.linalg.eigh(projected[:end, :end])
        values, mixes = values[::-1], mixes[:, ::-1]
        kept = count or count_for(values, wanted)
        if 2 * kept > end:
            continue
        values, mixes = values[:kept], mixes[:, :kept].T
        vectors = mixes @ basis[:end]
        if np.linalg.norm(mixes @ images[:end] - values[:, None] * vectors, axis=1).max() < TOLERANCE * values[0]:
            real = values > NEGLIGIBLE * values[0]
            return values[real], vectors[real].T
    return all_pairs(matrix)
