"""Between tables of Kalman filters, as the estimators keep them, and plain matrices."""

import numpy as np

from marl.core.lanes import tables


def packed(means, covariances, rows, dtype=float):
    """A table with a column for each filter: its mean, then its covariance's lower triangle."""
    table = tables((), rows, len(means), dtype)
    lanes = table.shape[2]
    for index, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        values = np.r_[mean, covariance[np.tril_indices(len(mean))]]
        table[index // lanes, : len(values), index % lanes] = values
    return table


def row(table, index):
    return table[:, index].ravel()


def unpacked(table, size):
    """Every column's mean, [filter, size], and covariance, [filter, size, size]."""
    flat = table.swapaxes(1, 2).reshape(-1, table.shape[1]).astype(float)
    covariances, (high, low) = np.zeros((len(flat), size, size)), np.tril_indices(size)
    covariances[:, high, low] = covariances[:, low, high] = flat[:, size : size + len(high)]
    return flat[:, :size], covariances
