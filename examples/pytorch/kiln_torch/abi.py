"""The part of Kiln's C headers that this package uses.

`PoolFwdDesc` is `kiln_pool_fwd_desc` and `POOL_MAX` is `KILN_POOL_MAX`. By those names,
tests/pytorch/test_abi.py has the C compiler check every field and constant.
"""

from ctypes import (
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from typing import Any

OK = 0
MAX_RANK = 8
CONV_MAX_AXES = 3
F16, BF16, F32, F64, U8, I32 = range(1, 7)
BATCHNORM_IDENTITY, BATCHNORM_RELU = 0, 1
BATCHNORM_LOCAL, BATCHNORM_ACROSS_DEVICES = 0, 1
BATCHNORM_FIRST_HALF, BATCHNORM_SECOND_HALF = 1, 2
BATCHNORM_FWD_SUMS, BATCHNORM_BWD_SUMS = 6, 3
POOL_MAX, POOL_AVG = 0, 1
POOL_FLOOR, POOL_CEIL = 0, 1
POOL_INDEX_WINDOW = 0
POOL_INCLUDE_PAD, POOL_EXCLUDE_PAD = 0, 1


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    """Each group is a type and the names that have it, as in a C declaration."""
    return [(name, kind) for kind, names in groups for name in names.split()]


_SIZE = (c_size_t, "size")


class Tensor(Structure):
    _fields_ = _fields((c_int, "dtype"), (c_int32, "rank"), (c_int64 * MAX_RANK, "lengths strides"))


class DeviceInfo(Structure):
    _fields_ = _fields(
        _SIZE,
        (c_char * 128, "name"),
        (c_char * 16, "platform target"),
        (c_int32, "compute_units wave_size threads_per_unit clock_megahertz"),
        (c_int64, "shared_bytes_per_block shared_bytes_per_unit l2_bytes memory_bytes"),
        (c_double, "peak_bytes_per_second"),
    )


class BatchnormFwdDesc(Structure):
    _fields_ = _fields(
        _SIZE,
        (Tensor, "x y scale bias mean inv_std running_mean running_var"),
        (c_uint32, "reduce_axes"),
        (c_int, "activation batch"),
        (c_double, "epsilon momentum"),
    )


class BatchnormFwdBuffers(Structure):
    _fields_ = _fields(
        _SIZE, (c_void_p, "x scale bias y mean inv_std running_mean running_var sums")
    )


class BatchnormInferDesc(Structure):
    _fields_ = _fields(
        _SIZE,
        (Tensor, "x y scale bias running_mean running_var"),
        (c_uint32, "reduce_axes"),
        (c_int, "activation"),
        (c_double, "epsilon"),
    )


class BatchnormInferBuffers(Structure):
    _fields_ = _fields(_SIZE, (c_void_p, "x scale bias running_mean running_var y"))


class BatchnormBwdDesc(Structure):
    _fields_ = _fields(
        _SIZE,
        (Tensor, "x dy dx scale mean inv_std dscale dbias"),
        (c_uint32, "reduce_axes"),
        (c_int, "stats"),
        (c_double, "epsilon"),
        (Tensor, "bias"),
        (c_int, "activation batch"),
    )


class BatchnormBwdBuffers(Structure):
    _fields_ = _fields(_SIZE, (c_void_p, "x dy scale mean inv_std dx dscale dbias bias sums"))


class PoolWindow(Structure):
    _fields_ = _fields(
        (c_int64 * (MAX_RANK - 2), "lengths strides dilations pads_begin pads_end"),
        (c_int, "rounding"),
    )


class PoolFwdDesc(Structure):
    _fields_ = _fields(
        _SIZE,
        (Tensor, "x y indices"),
        (PoolWindow, "window"),
        (c_int, "mode index_kind nan divisor"),
    )


class PoolFwdBuffers(Structure):
    _fields_ = _fields(_SIZE, (c_void_p, "x y indices"))


class PoolBwdDesc(Structure):
    _fields_ = _fields(
        _SIZE, (Tensor, "dy dx indices"), (PoolWindow, "window"), (c_int, "mode index_kind divisor")
    )


class PoolBwdBuffers(Structure):
    _fields_ = _fields(_SIZE, (c_void_p, "dy indices dx"))


class ConvBwdWeightDesc(Structure):
    _fields_ = _fields(
        _SIZE,
        (Tensor, "x dy dw"),
        (c_int64 * CONV_MAX_AXES, "strides dilations pads pads_end"),
        (c_int64, "groups accumulate"),
    )


class ConvBwdWeightBuffers(Structure):
    _fields_ = _fields(_SIZE, (c_void_p, "x dy dw"))


class ElementwiseDesc(Structure):
    _fields_ = _fields(
        _SIZE,
        (c_char_p, "function"),
        (POINTER(Tensor), "inputs"),
        (c_size_t, "input_count"),
        (POINTER(Tensor), "outputs"),
        (c_size_t, "output_count"),
    )


class ElementwiseBuffers(Structure):
    _fields_ = _fields(
        _SIZE,
        (POINTER(c_void_p), "inputs outputs"),
        (c_void_p, "scalars"),
        (c_size_t, "scalar_count"),
    )
