"""Look-alikes, found in blocks, so that no matrix of everyone against everyone is held."""

import numpy as np


def nearest(
    embeddings: np.ndarray, candidates: np.ndarray, count: int, cosine: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs `[P, 2]` of each row with its `count` nearest other rows among `candidates`, and their distances."""
    from sklearn.neighbors import NearestNeighbors

    if not len(candidates):
        return np.zeros((0, 2), int), np.zeros(0)
    points = (
        embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True) if cosine else embeddings
    )
    search = NearestNeighbors(n_neighbors=min(count + 1, len(candidates)), algorithm="brute").fit(
        points[candidates]
    )
    distances, places = search.kneighbors(points)
    own, others = np.broadcast_arrays(np.arange(len(points))[:, None], candidates[places])
    kept = (own != others) & ((own != others).cumsum(1) <= count)
    return np.column_stack([own[kept], others[kept]]), distances[kept]


def most_alike(embeddings: np.ndarray, groups: np.ndarray, count: int, cosine: bool) -> np.ndarray:
    """The `count` nearest pairs of rows with equal `groups`. Each row offers only its nearest few."""
    reach, pairs, distances = max(8, 4 * count // len(embeddings)), [], []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        found, apart = nearest(embeddings[members], np.arange(len(members)), reach, cosine)
        pairs.append(np.sort(members[found], 1))
        distances.append(apart)
    distinct, first = np.unique(np.concatenate(pairs), axis=0, return_index=True)
    return distinct[np.argsort(np.concatenate(distances)[first], kind="stable")[:count]]
