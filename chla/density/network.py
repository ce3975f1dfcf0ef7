"""Ensembles of small networks or of Gaussian processes, and the device that they run on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from chla.errors import ChlaError

# Hard swish fits as well as SiLU at a third of the cost.
_ACTIVATIONS: dict[str, Callable[..., Tensor]] = {"hardswish": nn.functional.hardswish, "relu": nn.functional.relu}


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """The device called `name`: 'cpu', 'cuda', 'cuda:N', or 'auto' for CUDA where there is one."""
    available = ["cpu"] + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    has_cuda = torch.cuda.is_available()
    if name == "auto":
        return torch.device("cuda" if has_cuda else "cpu")
    if str(name) in available or (str(name) == "cuda" and has_cuda):
        return torch.device(name)
    raise ChlaError(f"Device '{name}' is not available. Use one of: {', '.join(['auto', *available])}.")


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """Keep torch from starting threads of its own, which small tensors cannot use, beside ours."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def forward(
    tensors: Mapping[str, Tensor], x: Tensor, activation: str = "hardswish", dropout: Tensor | None = None
) -> Tensor:
    """Outputs (members, outputs, rows) of the networks whose weights are named as in `Ensemble.state_dict`.

    Args:
        x: Shape (inputs, rows) or (members, inputs, rows).
        dropout: Multiplies the last hidden layer. Shape (members, units, n), repeated along the rows.
    """
    x = x.expand(len(tensors["weights.0"]), -1, -1)
    layers = sum(name.startswith("weights") for name in tensors)
    values = x
    for layer in range(layers):
        if layer:
            values = _ACTIVATIONS[activation](values, not torch.is_grad_enabled())
        if layer == layers - 1 and dropout is not None:
            values = (values.unflatten(-1, (-1, dropout.shape[-1])) * dropout[:, :, None]).flatten(-2)
        # Adding the bias afterwards is faster than baddbmm, which first copies it to every row.
        values = torch.bmm(tensors[f"weights.{layer}"], values).add_(tensors[f"biases.{layer}"])
    return values.baddbmm_(tensors["skip"], x) if "skip" in tensors else values


class Ensemble(nn.Module):
    """Perceptrons, perhaps with a linear path (`skip`). They train together: each tensor's first axis is the member."""

    def __init__(self, tensors: Mapping[str, Tensor], activation: str = "hardswish") -> None:
        """Rebuild an ensemble from what `state_dict` gives."""
        super().__init__()
        layers = range(len(tensors) // 2)
        self.weights = nn.ParameterList(nn.Parameter(tensors[f"weights.{layer}"]) for layer in layers)
        self.biases = nn.ParameterList(nn.Parameter(tensors[f"biases.{layer}"]) for layer in layers)
        self.activation = activation
        if "skip" in tensors:
            self.skip = nn.Parameter(tensors["skip"])

    @classmethod
    def random(
        cls, members: int, inputs: int, hidden: Sequence[int], outputs: Tensor, generator: torch.Generator
    ) -> "Ensemble":
        """A new ensemble on the CPU whose members all start close to giving `outputs`."""
        tensors = {"skip": torch.zeros(members, len(outputs), inputs)}
        for layer, (fan_in, fan_out) in enumerate(pairwise([inputs, *hidden, len(outputs)])):
            last = layer == len(hidden)
            weight = torch.randn(members, fan_out, fan_in, generator=generator) / fan_in**0.5
            bias = outputs if last else torch.zeros(fan_out)
            tensors[f"weights.{layer}"] = 0.1 * weight if last else weight
            tensors[f"biases.{layer}"] = bias[:, None].repeat(members, 1, 1)
        # Units that bend at different places can follow sharp changes sooner.
        tensors["biases.0"] = 0.5 * torch.randn(members, hidden[0], 1, generator=generator)
        return cls(tensors)

    @classmethod
    def plain(
        cls, members: int, inputs: int, hidden: Sequence[int], outputs: Tensor, generator: torch.Generator
    ) -> "Ensemble":
        """ReLU networks with no linear path, drawn as `torch.nn.Linear` draws them. `outputs` gives only a count."""
        tensors = {}
        for layer, (fan_in, fan_out) in enumerate(pairwise([inputs, *hidden, len(outputs)])):
            for name, columns in ("weights", fan_in), ("biases", 1):
                uniform = torch.rand(members, fan_out, columns, generator=generator)
                tensors[f"{name}.{layer}"] = (2 * uniform - 1) / fan_in**0.5
        return cls(tensors, "relu")

    @classmethod
    def joined(cls, ensembles: Sequence["Ensemble"]) -> "Ensemble":
        """The members of several ensembles of one shape."""
        states = [ensemble.state_dict() for ensemble in ensembles]
        return cls({name: torch.cat([state[name] for state in states]) for name in states[0]}, ensembles[0].activation)

    @property
    def members(self) -> int:
        return len(self.weights[0])

    def take(self, members: Tensor) -> "Ensemble":
        """A new ensemble of copies of the members at these indices."""
        return Ensemble({name: tensor[members] for name, tensor in self.state_dict().items()}, self.activation)

    def forward(self, x: Tensor) -> Tensor:
        """Outputs (members, outputs, rows), from x of shape (inputs, rows) or (members, inputs, rows)."""
        return forward(dict(self.named_parameters()), x, self.activation)


class Process:
    """A Gaussian process, given float64 rows x (rows, features) and labels y (rows,), both near standard.

    Its kernel is Matern 5/2 plus linear. `parameters` are the logarithms of a length for each feature, of a slope for
    each, and of the deviations of signal and noise. `widening` multiplies the deviation of a prediction.
    """

    def __init__(self, x: Tensor, y: Tensor, parameters: Tensor, widening: float = 1.0) -> None:
        self.x = x
        self.widening = widening
        self.lengths, self.slopes = parameters[:-2].exp().chunk(2)
        self.signal = (2 * parameters[-2]).exp()
        self.noise = (2 * parameters[-1]).exp() + 1e-5 + 1e-9 * self.signal  # Exact labels must still factorise.
        self.covariance = self._kernel(x) + torch.diag(self.noise.expand(len(x)))
        self.factor = torch.linalg.cholesky(self.covariance.detach())
        self.weights = torch.cholesky_solve(y[:, None], self.factor)[:, 0]

    @classmethod
    @torch.enable_grad()
    def tuned(cls, x: Tensor, y: Tensor, validation: Sequence[Tensor], rows: int, steps: int = 40) -> "Process":
        """Adam climbs the marginal likelihood of the first `rows`. Any validation (x, y) chooses the step and width."""
        parameters = cls._start(x[:rows], y[:rows])
        first_moment = torch.zeros_like(parameters)
        second_moment = torch.zeros_like(parameters)
        checks = []
        for step in range(1, steps + 1):
            process = cls(x[:rows], y[:rows], parameters.requires_grad_())
            slope = 0.5 * (torch.cholesky_inverse(process.factor) - process.weights.outer(process.weights))
            (gradient,) = torch.autograd.grad(process.covariance, parameters, slope)
            parameters = parameters.detach()
            if validation and step % 5 == 0:
                mean, deviation = process(validation[0])
                widening = float(((validation[1] - mean) / deviation).square().mean().sqrt()) + 1e-3
                checks.append((float((widening * deviation).log().mean()), step, parameters, widening))
            # Adam by hand, as importing torch.optim takes longer than all these steps.
            first_moment.lerp_(gradient, 0.2 / (1 - 0.8**step))
            second_moment.lerp_(gradient**2, 0.05 / (1 - 0.95**step))
            parameters = parameters - 0.3 * first_moment / (second_moment.sqrt() + 1e-8)
        *_, parameters, widening = min(checks, default=(parameters, 1.0))
        return cls(x, y, parameters, widening)

    @classmethod
    def _start(cls, x: Tensor, y: Tensor) -> Tensor:
        """Long lengths, but for the feature that gains most from a short one. Gradients rarely lead that far."""
        rows, features = x.shape
        log_length = np.log(features) / 2
        smooth = x.new_tensor([log_length + 1] * features + [-log_length - 0.5] * features + [-1.0, -2.0])
        starts = smooth.repeat(min(features, rows), 1).fill_diagonal_(-2.5)

        def nll(parameters: Tensor) -> float:
            """At the best common scale of signal and noise, less a constant."""
            process = cls(x, y, parameters)
            return float(process.factor.diag().log().sum() + rows / 2 * (process.weights @ y).log())

        return min(starts, key=nll)

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Tensor:
        """The mean and the standard deviation of y at some rows, shape (2, rows)."""
        cross = self._kernel(x)
        prior = self.signal + x**2 @ self.slopes**2
        explained = torch.linalg.solve_triangular(self.factor, cross, upper=False).square().sum(0)
        variance = (prior - explained).clamp(min=0) + self.noise
        return torch.stack([self.weights @ cross, self.widening * variance.sqrt()])

    def _kernel(self, x: Tensor) -> Tensor:
        r = 5**0.5 * torch.cdist(self.x / self.lengths, x / self.lengths)
        return self.signal * (1 + r * (1 + r / 3)) * (-r).exp() + (self.x * self.slopes**2) @ x.T


@dataclass(frozen=True)
class ProcessEnsemble:
    """Gaussian processes that answer as networks do for one Gaussian: a logit, a mean and a log deviation."""

    processes: Sequence[Process]

    @property
    def members(self) -> int:
        return len(self.processes)

    def __call__(self, x: Tensor) -> Tensor:
        mean, deviation = torch.stack([process(x[0].T.double()) for process in self.processes], 1)
        return torch.stack([torch.zeros_like(mean), mean, deviation.log()], 1)
