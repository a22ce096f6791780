"""Spectral cuts of a weighted graph (Ng, Jordan and Weiss). Its nodes may be tags or rows."""

from __future__ import annotations

import attrs
import numpy as np

from fdframe.plugin import Floats, Ints


@attrs.frozen(eq=False)
class Spectrum:
    """The eigenvectors of the least eigenvalues of ``L = I - D^(-1/2) W D^(-1/2)``, with ``D`` the degrees."""

    pieces: Ints
    """The connected piece that each node is in."""
    vectors: Floats

    @classmethod
    def of(cls, affinity: Floats, most: int) -> Spectrum:
        """Enough for cuts into up to ``most`` groups. Every node must have an edge."""
        from scipy.linalg import eigh
        from scipy.sparse.csgraph import connected_components

        scale = affinity.sum(axis=1) ** -0.5
        laplacian = np.eye(len(scale)) - affinity * scale * scale[:, None]
        vectors = eigh(laplacian, subset_by_index=(0, min(most, len(scale)) - 1))[1]
        pieces = connected_components(affinity > 0, directed=False)[1]
        return cls(pieces.astype(np.int64), vectors)

    @property
    def piece_count(self) -> int:
        return int(self.pieces.max()) + 1

    def points(self, count: int) -> Floats:
        """Each node's row of the first ``count`` eigenvectors, scaled to unit length."""
        rows = self.vectors[:, :count]
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))

    def cut(self, count: int) -> Ints:
        """k-means on the nodes' points, from the most nearly orthogonal ones (Damle, Minden and Ying).

        Nothing says which pieces belong together, so a graph in ``count`` pieces or more is cut into those.
        """
        from scipy.cluster.vq import kmeans, vq
        from scipy.linalg import qr

        if count == 1:
            return np.zeros(len(self.pieces), np.int64)
        if count <= self.piece_count:
            return self.pieces
        points, starts = self.points(count), qr(self.vectors[:, :count].T, mode="r", pivoting=True)[1][:count]
        centres = kmeans(points, points[starts], thresh=1e-9)[0]
        return np.unique(vq(points, centres)[0], return_inverse=True)[1]


def modularity(affinity: Floats, labels: Ints) -> float:
    """``Q = sum (W_ij - d_i d_j / T) / T`` over pairs in the same group, with ``T`` the sum of the degrees."""
    total = affinity.sum()
    degrees = np.bincount(labels, affinity.sum(axis=1))
    return float(affinity[labels[:, None] == labels].sum() / total - np.sum((degrees / total) ** 2))
