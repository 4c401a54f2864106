"""Finds look-alikes, without ever holding a matrix of everyone against everyone."""

from typing import NamedTuple

import numpy as np

FEWEST_OFFERED = 8


class Neighbours(NamedTuple):
    pairs: np.ndarray  # `[P, 2]`: a row, and one of its neighbours
    distances: np.ndarray  # `[P]`


def nearest(embeddings: np.ndarray, candidates: np.ndarray, count: int, cosine: bool) -> Neighbours:
    """Pairs each row of `embeddings`, `[N, D]`, with the `count` nearest others of `candidates`.

    `candidates` are row numbers. With `cosine`, distances are between embeddings of length 1.
    """
    from sklearn.neighbors import NearestNeighbors  # slow to import

    if not len(candidates):
        return Neighbours(np.zeros((0, 2), int), np.zeros(0))
    if cosine:
        embeddings = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)

    # One more than is wanted, because a row may find itself.
    search = NearestNeighbors(n_neighbors=min(count + 1, len(candidates)), algorithm="brute")
    distances, places = search.fit(embeddings[candidates]).kneighbors(embeddings)

    others = candidates[places]
    rows = np.broadcast_to(np.arange(len(embeddings))[:, None], others.shape)
    is_other = rows != others
    kept = is_other & (is_other.cumsum(axis=1) <= count)
    return Neighbours(np.column_stack([rows[kept], others[kept]]), distances[kept])


def most_alike(embeddings: np.ndarray, groups: np.ndarray, count: int, cosine: bool) -> np.ndarray:
    """The `count` nearest pairs, `[P, 2]`, of rows of `embeddings` whose `groups` are equal.

    Each row offers only its nearest few.
    """
    offered = max(FEWEST_OFFERED, 4 * count // len(embeddings))
    pairs = []
    distances = []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        found = nearest(embeddings[members], np.arange(len(members)), offered, cosine)
        pairs.append(np.sort(members[found.pairs], axis=1))
        distances.append(found.distances)

    distinct, first_places = np.unique(np.concatenate(pairs), axis=0, return_index=True)
    nearest_first = np.argsort(np.concatenate(distances)[first_places], kind="stable")
    return distinct[nearest_first[:count]]
