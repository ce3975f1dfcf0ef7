"""Folds that keep related rows together."""

import numpy as np


def grouped_folds(groups: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold number for each row, such that no group is split and folds are of similar size.

    Rows of one group share errors, so splitting them would flatter any score. With fewer groups than
    `folds`, each group is a fold.
    """
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    filled = np.zeros(min(folds, len(sizes)), np.int64)
    fold_of_group = np.empty(len(sizes), np.int64)
    # Large groups go first, in a jittered order so that another seed gives other folds.
    for group in np.argsort(-sizes * rng.uniform(0.5, 1.5, len(sizes))):
        fold = filled.argmin()
        fold_of_group[group] = fold
        filled[fold] += sizes[group]
    return fold_of_group[group_of_row]
