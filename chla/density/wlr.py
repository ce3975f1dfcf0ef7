"""Wasserstein Laplacian Regularisation (Graffeuille, Koh, Wicker and Lehmann, AAAI 2022), and its graph."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from chla.density.distributions import Distribution, GaussianMixture

_CUTS = 9  # Values of y, within two standard deviations of a pair's mean, at which `mixture_wasserstein_1` cuts.


@dataclass(frozen=True, eq=False)
class Graph:
    """Pairs of rows that should get similar distributions.

    Attributes:
        nodes: Feature rows, shape (nodes, features).
        edges: Integer indices of nodes, shape (edges, 2). Their direction does not matter.
        weights: Shape (edges,), zero or more.
    """

    nodes: np.ndarray
    edges: np.ndarray
    weights: np.ndarray

    def __post_init__(self) -> None:
        edges = np.asarray(self.edges)
        weights = np.asarray(self.weights)
        if weights.ndim != 1 or edges.shape != (len(weights), 2) or edges.dtype.kind not in "iu":
            raise ValueError("A graph needs integer edges of shape (edges, 2), and weights of shape (edges,).")
        if ((edges < 0) | (edges >= len(self.nodes))).any():
            raise ValueError(f"A graph's edges must be indices of its {len(self.nodes)} nodes.")
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("A graph's weights must be finite, and zero or more.")


def neighbour_graph(x: np.ndarray, neighbours: int = 5, order: float = 1.0, metric: np.ndarray | None = None) -> Graph:
    """Link each distinct row of x, shape (rows, features), to its nearest neighbours. Each edge appears once.

    An edge of Minkowski length D weighs exp(-D^order / (2 sigma^order)), where sigma is the median
    distance to the nearest neighbour. Repeated rows are merged first: they would make sigma zero.
    With `metric`, an invertible matrix, lengths are measured between the rows of `x @ metric`.
    """
    nodes = np.unique(x, axis=0)
    neighbours = min(neighbours, len(nodes) - 1)
    if neighbours < 1:
        return Graph(nodes, np.empty((0, 2), np.int64), np.empty(0))
    points = nodes if metric is None else nodes @ metric
    distance, index = KDTree(points).query(points, k=range(2, neighbours + 2), p=order, workers=-1)
    ends = np.column_stack([np.repeat(np.arange(len(nodes)), neighbours), index.ravel()])
    edges, first = np.unique(np.sort(ends, axis=1), axis=0, return_index=True)
    length = distance.ravel()[first]
    sigma = np.median(distance[:, 0])
    return Graph(nodes, edges, np.exp(-0.5 * (length / sigma) ** order))


def wasserstein_bins(y: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced values over the labels' range, widened by a tenth at each end."""
    margin = 0.1 * np.ptp(y)
    return np.linspace(y.min() - margin, y.max() + margin, count)


def summed_cdf(distribution: Distribution, bins: Tensor) -> Tensor:
    """The paper's CDF: the running sum of the density over the first dimension of `bins`, not renormalised."""
    return distribution.log_prob(bins).exp().cumsum(0) * (bins[1] - bins[0])


def wasserstein_1(first: Tensor, second: Tensor, bins: Tensor) -> Tensor:
    """W1 distance, the area between two CDFs. They are given at `bins`, which runs along the first dimension."""
    return (bins[1] - bins[0]) * (first - second).abs().sum(0)


def wasserstein_penalty(first: Tensor, second: Tensor, weights: Tensor, bins: Tensor, power: float = 2.0) -> Tensor:
    """Mean over edges of weight * W1^power, shape (members,). It serves every family of distributions.

    Args:
        first: CDFs at one end of each edge, shape (bins, members, edges).
        second: Those at the other end.
        weights: Edge weights, shape (edges,) or (members, edges).
        bins: Shape (bins, members or 1, 1).
    """
    return (weights * wasserstein_1(first, second, bins) ** power).mean(-1)


def mixture_wasserstein_1(first: GaussianMixture, second: GaussianMixture) -> Tensor:
    """W1 distance between Gaussian mixtures of one batch shape, however narrow or far apart they are.

    The axis of y is cut near each pair. Between two cuts the area between the CDFs has a closed form, which is
    exact unless they cross there, and then a little too small.
    """
    with torch.no_grad():
        centre = (first.mean() + second.mean()) / 2
        deviation = ((first.variance() + second.variance()) / 2).sqrt()
        scores = torch.linspace(-2, 2, _CUTS, dtype=centre.dtype, device=centre.device)
        cuts = centre + (deviation[..., None] * scores).movedim(-1, 0)
    area_below_cut = first.cdf_integral(cuts) - second.cdf_integral(cuts)
    whole_area = (second.mean() - first.mean())[None]
    areas = area_below_cut.diff(dim=0, prepend=torch.zeros_like(whole_area), append=whole_area)
    return areas.abs().sum(0)
