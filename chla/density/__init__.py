"""Conditional density estimation. Needs only torch, NumPy and SciPy."""

from chla.density.base import Check, DensityEstimator
from chla.density.batch import Examples, Hyperparameters
from chla.density.distributions import Distribution, GaussianMixture, Prediction
from chla.density.estimators import MDN, UMAL, WMDN, ConditionalKDE, CoREG, Flow, Histogram, LinearGaussian, MeanTeacher
from chla.density.heads import MixtureHead
from chla.density.network import Ensemble, resolve_device, torch_on_one_thread
from chla.density.neural import NeuralEstimator, fit_together
from chla.density.simulator import (
    BimodalSimulator,
    HeteroscedasticSimulator,
    MixtureSimulator,
    Simulator,
    SkewedSimulator,
)
from chla.density.train import train_ensemble
from chla.density.wlr import Graph, neighbour_graph, wasserstein_1, wasserstein_penalty

NeighbourGraph = Graph

__all__ = [
    "MDN",
    "UMAL",
    "WMDN",
    "BimodalSimulator",
    "Check",
    "CoREG",
    "ConditionalKDE",
    "DensityEstimator",
    "Distribution",
    "Ensemble",
    "Examples",
    "Flow",
    "GaussianMixture",
    "Graph",
    "HeteroscedasticSimulator",
    "Histogram",
    "Hyperparameters",
    "LinearGaussian",
    "MeanTeacher",
    "MixtureHead",
    "MixtureSimulator",
    "NeighbourGraph",
    "NeuralEstimator",
    "Prediction",
    "Simulator",
    "SkewedSimulator",
    "fit_together",
    "neighbour_graph",
    "resolve_device",
    "torch_on_one_thread",
    "train_ensemble",
    "wasserstein_1",
    "wasserstein_penalty",
]
