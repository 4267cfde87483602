"""The critic: it predicts a face's utility from that one image, by a ridge regression on the teachers' insides.

A measured utility is partly luck and partly the person's own habits. Taught those, the ranker learns its few
surveillance people by heart. The critic has too little freedom for that, and it can label people with one photo too.
"""

import numpy as np

from bestshot.core.arrays import Array
from bestshot.training.faceset import members

_RIDGE = 0.5
_BETWEEN_GROUPS = 0.2
"""How much a group's mean counts, beside the differences within it."""


def evidence(activity: Array, lightqnet: Array, pose: Array) -> Array:
    """Standardised columns. The few that stand alone are enlarged, or the ridge would hold them down like the rest."""
    yaw, pitch, _ = np.nan_to_num(pose).T
    single = np.column_stack([activity[:, 0], lightqnet, lightqnet**4, np.abs(yaw), yaw**2, pitch, pitch**2])
    columns = np.column_stack([single.astype(np.float32), activity[:, 1:]])
    columns -= columns.mean(axis=0, dtype=float)
    columns /= np.maximum(columns.std(axis=0), 1e-3)
    columns[:, : single.shape[1]] *= 8
    return columns


def slopes(columns: Array, utility: Array, weight: Array, group: Array, ridge: float = _RIDGE) -> tuple[Array, float]:
    """And the intercept, as learnt from the rows that have a utility and a weight."""
    rows = np.flatnonzero(np.isfinite(utility) & (weight > 0))
    table, share = np.column_stack([columns[rows], utility[rows].astype(np.float32)]), weight[rows] / weight[rows].sum()
    mean = share.astype(np.float32) @ table
    table -= mean
    for own in members(group[rows]):
        table[own] -= (1 - _BETWEEN_GROUPS) * table[own].mean(axis=0)
    table *= np.sqrt(share)[:, None]
    products = (table.T @ table).astype(float)
    found = np.linalg.solve(products[:-1, :-1] + ridge * np.eye(columns.shape[1]), products[:-1, -1])
    return found.astype(np.float32), float(mean[-1] - mean[:-1] @ found)


def predict(columns: Array, utility: Array, weight: Array, group: Array) -> Array:
    found, intercept = slopes(columns, utility, weight, group)
    return np.asarray(columns @ found + intercept, float)
