"""An ensemble of small networks held as batched tensors, so that its members train together."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

# Hard swish fits as well as SiLU at a third of the cost.
_ACTIVATIONS: dict[str, Callable[..., Tensor]] = {"hardswish": nn.functional.hardswish, "relu": nn.functional.relu}


def forward(
    tensors: Mapping[str, Tensor], x: Tensor, activation: str = "hardswish", dropout: Tensor | None = None
) -> Tensor:
    """Outputs (members, outputs, rows) of the networks whose weights are named as in `Ensemble.state_dict`.

    Args:
        x: Shape (inputs, rows) or (members, inputs, rows).
        dropout: Multiplies the last hidden layer. Shape (members, units, n), repeated along the rows.
    """
    x = x.expand(len(tensors["weights.0"]), -1, -1)
    last = sum(name.startswith("weights") for name in tensors) - 1

    def affine(layer: int, inputs: Tensor) -> Tensor:
        weights = tensors[f"weights.{layer}"]
        # Adding the bias afterwards is faster than baddbmm, which first copies it to every row.
        product = torch.bmm(weights, inputs.reshape(len(weights), weights.shape[-1], inputs.shape[-1]))
        return product.add_(tensors[f"biases.{layer}"]) if f"biases.{layer}" in tensors else product

    hidden = x
    for layer in range(last):
        hidden = _ACTIVATIONS[activation](affine(layer, hidden), not torch.is_grad_enabled())
    if dropout is not None:
        hidden = (hidden.unflatten(-1, (-1, dropout.shape[-1])) * dropout[:, :, None]).flatten(-2)
    outputs = affine(last, hidden)
    return outputs.baddbmm_(tensors["skip"], x) if "skip" in tensors else outputs


class Ensemble(nn.Module):
    """Independent perceptrons, perhaps with a linear path (`skip`). Every parameter's first dimension is the member."""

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
        if hidden:  # Units that bend at different places can follow sharp changes sooner.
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
