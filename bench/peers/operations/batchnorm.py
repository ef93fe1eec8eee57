"""What the three batchnorm operations share: their flags, and the activation after the layer."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags, finite_number
from ..functions import Activation, read_activation
from ..geometry import read_image
from ..peer import Operand, Peer


@dataclass(frozen=True)
class Layer:
    data: Operand
    parameter: Operand
    epsilon: float
    activation: Activation | None

    def finish(self, y: Tensor) -> Tensor:
        """PyTorch has no binding of cuDNN's fusions, so only torch.compile saves this pass."""
        activated = self.activation.forward(y) if self.activation else y
        return activated.contiguous(memory_format=self.data.layout)

    def offer(self, cudnn: Peer, eager: Peer, fusible: Peer) -> dict[str, Peer]:
        if self.data.dtype == torch.bfloat16:  # PyTorch does not offer cuDNN's batchnorm in it.
            return {"eager": eager, "compile": fusible}
        return {"cudnn": cudnn, "eager": eager, "compile": fusible}


def read_layer(flags: Flags) -> Layer:
    image = read_image(flags, range(2, 6))
    epsilon = finite_number("--epsilon", flags.text("--epsilon", "1e-5"))
    if epsilon < 0:
        raise ProblemError(f"--epsilon {epsilon}: must not be negative")
    axes = (0, *range(2, image.rank))
    if tuple(sorted(flags.integers("--reduce-dims", axes, least=0))) != axes:
        raise ProblemError("--reduce-dims: PyTorch's batchnorm reduces every axis but 1")
    data = Operand.of(image)
    parameter = Operand((image.shape[1],), torch.promote_types(data.dtype, torch.float32))
    return Layer(data, parameter, epsilon, read_activation(flags))
