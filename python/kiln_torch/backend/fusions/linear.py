"""A linear layer is a convolution of one tap, and worth running as one where that spares passes."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from ..graphs import aten, is_call, kiln, only_user, reading
from ..planning import value
from .fusion import Fusion, Layer, after


def with_gelu_gradient(product: Any) -> Iterator[Fusion]:
    """The data gradient of a perceptron's second layer, and then GELU's."""
    shaped: Any = only_user(product)
    if not is_call(shaped, aten.reshape.default):
        return
    found = reading(shaped, aten.gelu_backward, 1)
    if found and all(value(node).is_contiguous() for node in (*product.args, found[1])):
        last, x = found
        # The plain convolution stands in for PyTorch's product, whose time is unknown.
        plain = _plain, *product.args
        yield Fusion(last, (_through_gelu, *product.args, x), [last], product, [plain], 3)


def _as_image(rows: Tensor) -> Tensor:
    return rows.view(1, -1, 1, rows.shape[-1]).permute(0, 3, 1, 2)


def _layer(dy: Tensor, w: Tensor) -> Layer:
    lengths, geometry = [1, w.shape[1], dy.shape[0], 1], [1, 1, 0, 0, 1, 1, 1]
    return _as_image(dy), w[:, :, None, None], lengths, geometry, True, True


def _plain(dy: Tensor, w: Tensor) -> None:
    kiln.convolve(*_layer(dy, w), None, [], False)


def _through_gelu(dy: Tensor, w: Tensor, x: Tensor) -> Tensor:
    (dx,) = after(_layer(dy, w), "gelu.backward", a=_as_image(x))
    return dx.permute(0, 2, 3, 1).reshape(x.shape)
