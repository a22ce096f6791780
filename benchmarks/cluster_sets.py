"""Generated sets for clustering, with classes of very unequal size."""

import numpy as np

Labelled = tuple[np.ndarray, np.ndarray]
SHAPES = ("round", "stretched", "uniform", "heavy-tailed", "skewed")


def blobs(seed: int, sizes: tuple[int, ...] = (550, 425, 25), width: int = 20) -> Labelled:
    """Round clusters, each 10 deviations from the others."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.linalg.qr(rng.normal(size=(width, len(sizes))))[0].T * 10 / np.sqrt(2)
    return centres[labels] + rng.normal(size=(len(labels), width)), labels


def unbalanced(seed: int, shape: str, rows: int | None = None) -> Labelled:
    """2 to 10 classes in 2 to 30 columns, of 15 to 2,000 rows each. With ``rows``, the two largest make up that many.

    The classes' scales differ by up to 4 times, and the closest two are 4 times the sum of their scales apart.
    """
    rng = np.random.default_rng([seed, SHAPES.index(shape)])
    count, width = int(rng.integers(2, 11)), int(rng.choice([2, 3, 5, 10, 20, 30]))
    sizes = np.sort(np.exp(rng.uniform(np.log(15), np.log(2000), count)).astype(int))[::-1]
    sizes[:2] = np.maximum(sizes[:2], [300, 15] if rows is None else [0.7 * rows, 0.3 * rows])
    scales, centres = np.exp(rng.uniform(np.log(0.25), 0, count)), rng.normal(size=(count, width))
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) / (scales[:, None] + scales)
    centres *= 4 / gaps[np.triu_indices(count, 1)].min()
    classes = []
    for size, scale, centre in zip(sizes, scales, centres, strict=True):
        if shape == "uniform":
            cloud = rng.uniform(-1.7, 1.7, (size, width))
        elif shape == "skewed":
            cloud = (rng.gamma(4, size=(size, width)) - 4) / 2
        else:
            cloud = rng.normal(size=(size, width))
        if shape == "heavy-tailed":
            cloud /= np.sqrt(rng.chisquare(5, (size, 1)) / 3)
        if shape in ("stretched", "uniform"):
            cloud = cloud * rng.uniform(0.2, 1.3, width) @ np.linalg.qr(rng.normal(size=(width, width)))[0]
        classes.append(centre + scale * cloud)
    order = rng.permutation(sizes.sum())
    return np.vstack(classes)[order], np.repeat(np.arange(count), sizes)[order]


def worst_f1(truth: np.ndarray, labels: np.ndarray) -> float:
    """The F1 of the class that is found least well, by its best cluster. ARI hides a lost small class."""
    found = [labels == label for label in range(max(labels.max(), 0) + 1)]
    classes = (truth == one for one in np.unique(truth))
    return float(min(max(_f1(own, some) for some in found) for own in classes))


def _f1(truth: np.ndarray, found: np.ndarray) -> float:
    return 2 * (truth & found).sum() / (truth.sum() + found.sum())
