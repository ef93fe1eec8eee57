"""The flags that operations share: shapes, layouts and windows.

PyTorch has no 1-D channels-last format, so a 1-D problem is read as a 2-D one of height 1. The
bytes in memory are the same.
"""

from dataclasses import dataclass

from .errors import ProblemError
from .flags import Flags

_CHANNELS_FIRST = {2: "nc", 3: "ncw", 4: "nchw", 5: "ncdhw"}
_CHANNELS_LAST = {3: "nwc", 4: "nhwc", 5: "ndhwc"}


@dataclass(frozen=True)
class Image:
    """The problem's main tensor. `rank` is as written; `shape` has the added height, if any."""

    dtype: str
    rank: int
    shape: tuple[int, ...]
    channels_last: bool

    @property
    def written_shape(self) -> tuple[int, ...]:
        return (*self.shape[:2], self.shape[3]) if self.rank == 3 else self.shape


@dataclass(frozen=True)
class Window:
    """Each field has a value for every spatial axis of `Image.shape`."""

    size: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    pad: tuple[int, ...]

    def output_lengths(self, lengths: tuple[int, ...]) -> tuple[int, ...]:
        """Counts the whole windows that fit along each padded axis."""
        axes = zip(lengths, self.size, self.stride, self.dilation, self.pad, strict=True)
        outputs = tuple(
            (length + 2 * pad - dilation * (size - 1) - 1) // stride + 1
            for length, size, stride, dilation, pad in axes
        )
        if min(outputs) < 1:
            raise ProblemError("--window does not fit in the padded input")
        return outputs


def read_channels_last(flags: Flags, name: str, rank: int, default: bool) -> bool:
    """Reads the layout flag `name`."""
    layout = flags.optional(name)
    if layout is None:
        return default
    if layout in ("channels-first", "channels-last"):
        if layout == "channels-last" and rank > max(_CHANNELS_LAST):
            raise ProblemError(f"{name} {layout}: PyTorch has no such layout of rank {rank}")
        return layout == "channels-last" and rank in _CHANNELS_LAST
    if layout not in (_CHANNELS_FIRST.get(rank), _CHANNELS_LAST.get(rank)):
        raise ProblemError(f"{name} {layout}: not a layout of rank {rank}")
    return layout == _CHANNELS_LAST.get(rank)


def read_image(flags: Flags, ranks: range) -> Image:
    dtype = flags.choice("--dtype", ("f16", "bf16", "f32", "f64"), "f32")
    shape = flags.integers("--shape")
    rank = len(shape)
    if rank not in ranks:
        raise ProblemError(f"--shape has rank {rank}: expected {ranks[0]} to {ranks[-1]}")
    if rank == 3:
        shape = (*shape[:2], 1, shape[2])
    return Image(dtype, rank, shape, read_channels_last(flags, "--layout", rank, default=False))


def read_window(flags: Flags, image: Image) -> Window:
    axes = image.rank - 2
    size = flags.integers("--window", count=axes)
    stride = flags.integers("--stride", (1,) * axes, count=axes)
    dilation = flags.integers("--dilation", (1,) * axes, count=axes)
    pad = flags.integers("--pad", (0,) * axes, count=axes, least=0)
    if flags.integers("--pad-end", pad, count=axes, least=0) != pad:
        raise ProblemError("--pad-end differs from --pad: PyTorch pads both ends alike")
    if axes == 1:
        return Window((1, *size), (1, *stride), (1, *dilation), (0, *pad))
    return Window(size, stride, dilation, pad)
