"""The weightings that scripts apply to a matrix before ALS. A row is a document, and a column is a term."""

from typing import Any

import numpy as np

from walnut._arrays import Array

__all__ = ["bm25_weight", "tfidf_weight"]


def bm25_weight(X: Any, K1: float = 100, B: float = 0.8) -> Any:
    """Returns a COO matrix of Okapi BM25 weights. K1 says how late a count saturates, and B how much length matters."""
    counts = _as_coo(X)
    lengths = np.asarray(counts.sum(axis=1)).ravel()
    damping = K1 * (1 - B + B * lengths / lengths.mean())
    saturated = counts.data * (K1 + 1.0) / (counts.data + damping[counts.row])
    counts.data = saturated * _rarity(counts)
    return counts


def tfidf_weight(X: Any) -> Any:
    """Returns a COO matrix with the square root of each count, times the inverse document frequency of its column."""
    counts = _as_coo(X)
    counts.data = np.sqrt(counts.data) * _rarity(counts)
    return counts


def _as_coo(matrix: Any) -> Any:
    """The result is a new object, so that replacing its data leaves the caller's matrix as it is."""
    from scipy.sparse import coo_matrix

    return coo_matrix(matrix)


def _rarity(counts: Any) -> Array:
    """Returns log(rows / (1 + rows that have the column)) for each stored entry."""
    rarity: Array = np.log(counts.shape[0] / (1 + np.bincount(counts.col)))[counts.col]
    return rarity
