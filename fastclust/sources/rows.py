"""Vector loads from the caller's matrix: in place, in any stored dtype, at any width."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastclust.runtime.arrays import Array, Doubles, read_only, round_up
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector, iota, to_float64, where
from fastclust.runtime.simd.memory import INTP, as_indices, check_bounds
from fastclust.runtime.simd.vector import INT32, Typed, VectorType, call_llvm, from_rows

COLUMNS = 8  # Kernels read this many columns at a time.


class Rows(NamedTuple):
    """A matrix whose rows can be read as if padded to a multiple of `COLUMNS`.

    What lies past a row's end is the start of the next rows, and the reader must ignore it.
    The last rows are read from `tail`, so that no load leaves the caller's memory.
    """

    values: Array  # (n, d), C-contiguous; float16 is held as uint16, since Numba lacks it
    tail: Array  # a flat copy of the last `COLUMNS` rows, then zeros

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype


def padded(matrix: Array) -> Doubles:
    """A copy of `matrix` with zero columns added up to a multiple of `COLUMNS`."""
    result = np.zeros((len(matrix), round_up(matrix.shape[1], COLUMNS)))
    result[:, : matrix.shape[1]] = matrix
    return result


def as_rows(X: Array) -> Rows:
    values = read_only(X.view(np.uint16) if X.dtype == np.float16 else X)
    last = values[-COLUMNS:].reshape(-1)
    tail = np.zeros(last.size + COLUMNS, values.dtype)
    tail[: last.size] = last
    return Rows(values, tail)


def _half_to_float(builder: Any, halves: Any) -> Any:
    """By integer arithmetic, since LLVM's own conversion needs a library on older CPUs."""
    words, floats = (ir.VectorType(kind, halves.type.count) for kind in (INT32, ir.FloatType()))
    signed = builder.sext(halves, words)
    magnitude = builder.shl(builder.and_(signed, words(0x7FFF)), words(13))
    rebiased = builder.fmul(builder.bitcast(magnitude, floats), floats(2.0**112))
    not_finite = builder.icmp_signed(">=", magnitude, words(0x1F << 23))
    exponent = builder.select(not_finite, words(0xFF << 23), words(0))
    sign = builder.and_(signed, words(-(2**31)))
    result = builder.or_(builder.bitcast(rebiased, words), builder.or_(sign, exponent))
    return builder.bitcast(result, floats)


def _decode(builder: Any, stored: Any, dtype: Any) -> Any:
    if dtype == types.uint8:
        return builder.uitofp(stored, ir.VectorType(ir.FloatType(), stored.type.count))
    return _half_to_float(builder, stored) if dtype == types.uint16 else stored


@intrinsic(prefer_literal=True)
def read(_: Any, rows: Any, ids: Any, column: Any, lanes: Any) -> Typed:
    """`lanes` columns of one row, or of a vector of rows: float64 if stored so, else float32."""
    (stored_type, tail_type), width = rows, lanes.literal_value
    dtype = types.float64 if stored_type.dtype == types.float64 else types.float32

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        stored, tail = cgutils.unpack_tuple(builder, arguments[0])
        matrix = context.make_array(stored_type)(context, builder, stored)
        n, d = cgutils.unpack_tuple(builder, matrix.shape)
        first_in_tail = call_llvm(builder, "smax", builder.sub(n, INTP(COLUMNS)), INTP(0))
        tail_data = context.make_array(tail_type)(context, builder, tail).data
        tail_origin = builder.gep(tail_data, [builder.neg(builder.mul(first_in_tail, d))])
        [first] = as_indices(context, builder, arguments[2], column)
        row_type = ir.VectorType(context.get_data_type(stored_type.dtype), width)
        if context.enable_boundscheck:
            last = builder.add(first, INTP(width - 1))
            cgutils.do_boundscheck(context, builder, last, builder.add(d, INTP(COLUMNS - 1)))
        loaded = []
        for i in as_indices(context, builder, arguments[1], ids):
            check_bounds(context, builder, stored_type, stored, [i, first], 1)
            origin = builder.select(
                builder.icmp_signed("<", i, first_in_tail), matrix.data, tail_origin
            )
            pointer = builder.gep(builder.gep(origin, [builder.mul(i, d)]), [first])
            stored_row = builder.load(builder.bitcast(pointer, row_type.as_pointer()), align=1)
            loaded.append(_decode(builder, stored_row, stored_type.dtype))
        return from_rows(builder, loaded)

    return VectorType(dtype, width, getattr(ids, "lanes", 1))(rows, ids, column, lanes), emit


@inline
def read_padded(rows: Rows, i: int | np.uint32, column: int) -> Vector:
    """`COLUMNS` values of row `i` as float64, with zeros past its end."""
    x, left = to_float64(read(rows, i, column, COLUMNS)), rows.values.shape[1] - column
    return where(iota(COLUMNS) < left, x, 0.0) if left < COLUMNS else x
