"""Vector loads from the caller's matrix: in place, in any stored dtype, at any width."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastclust.runtime.arrays import Array, Doubles, Indices, read_only, round_up
from fastclust.runtime.jit import generic, inline, variant
from fastclust.runtime.simd import (
    Vector,
    accumulate,
    iota,
    lane_of,
    prefetch_cells,
    prefetch_row,
    store,
    to_float64,
    where,
)
from fastclust.runtime.simd.memory import INTP, address, as_indices, check_bounds
from fastclust.runtime.simd.vector import INT32, Typed, VectorType, call_llvm, from_rows, shuffle

PAST_THE_END = np.uint32(2**31 - 1)  # the column after a sparse row's last
COLUMNS = 8  # Kernels read this many columns at a time.


class DenseRows(NamedTuple):
    """A matrix whose rows can be read as if padded to a multiple of `COLUMNS`.

    What lies past a row's end is the start of the next rows, and the reader must ignore it.
    The last rows are read from `tail`, so that no load leaves the caller's memory.
    """

    values: Array  # (n, d), C-contiguous; float16 is held as uint16, since Numba lacks it
    tail: Array  # a flat copy of the last `COLUMNS` rows, then zeros

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype


class ScaledRows(NamedTuple):
    """Dense rows that are read as float64, each multiplied by its own scale."""

    values: Array
    tail: Array
    scales: Doubles

    @property
    def dtype(self) -> Hashable:
        return ScaledRows, self.values.dtype


class SparseRows(NamedTuple):
    """Compressed rows. The few kernels' parts that touch values have a `variant` for them."""

    values: Array  # float32 or float64
    columns: Indices  # rising within each row
    starts: Array  # (n + 1,), int64
    scales: Doubles  # one for each row, or empty

    @property
    def dtype(self) -> Hashable:
        return SparseRows, self.values.dtype


type Rows = DenseRows | ScaledRows | SparseRows


def padded(matrix: Array) -> Doubles:
    """A copy of `matrix` with zero columns added up to a multiple of `COLUMNS`."""
    result = np.zeros((len(matrix), round_up(matrix.shape[1], COLUMNS)))
    result[:, : matrix.shape[1]] = matrix
    return result


def as_rows(X: Array) -> DenseRows:
    values = read_only(X.view(np.uint16) if X.dtype == np.float16 else X)
    last = values[-COLUMNS:].reshape(-1)
    tail = np.zeros(last.size + COLUMNS, values.dtype)
    tail[: last.size] = last
    return DenseRows(values, tail)


def as_sparse_rows(values: Array, columns: Array, starts: Array, scales: Doubles) -> SparseRows:
    """From the three arrays of a CSR matrix."""
    return SparseRows(
        read_only(np.ascontiguousarray(values)),
        read_only(np.ascontiguousarray(columns, np.int32).view(np.uint32)),
        starts.astype(np.int64),
        scales,
    )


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


def _scaled(builder: Any, row: Any, scale: Any) -> Any:
    lanes = row.type.count
    wide = builder.fpext(row, ir.VectorType(ir.DoubleType(), lanes))
    return builder.fmul(wide, shuffle(builder, scale, scale, [0] * lanes))


@intrinsic(prefer_literal=True)
def read(_: Any, rows: Any, ids: Any, column: Any, lanes: Any) -> Typed:
    """`lanes` columns of one row, or of a vector of rows: float64 if stored or scaled so, else
    float32.
    """
    (stored_type, tail_type, *scales_type), width = rows, lanes.literal_value
    dtype = types.float64 if scales_type or stored_type.dtype == types.float64 else types.float32

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        stored, tail, *scales = cgutils.unpack_tuple(builder, arguments[0])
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
            row = _decode(builder, stored_row, stored_type.dtype)
            if scales:
                scale = builder.load(
                    address(context, builder, scales_type[0], scales[0], [i], 1), align=8
                )
                row = _scaled(builder, row, scale)
            loaded.append(row)
        return from_rows(builder, loaded)

    return VectorType(dtype, width, getattr(ids, "lanes", 1))(rows, ids, column, lanes), emit


@inline
def read_padded(rows: Rows, i: int | np.uint32 | Vector, column: int) -> Vector:
    """`COLUMNS` values of row `i`, or of a vector of rows, as float64, with zeros past its end."""
    x, left = to_float64(read(rows, i, column, COLUMNS)), rows.values.shape[1] - column
    return where(iota(COLUMNS) < left, x, 0.0) if left < COLUMNS else x


@inline
def write_within(out: Array, i: int, column: int, values: Vector) -> None:
    """Store `COLUMNS` values in row `i`, or as many as it has room for."""
    if column + COLUMNS <= out.shape[1]:
        store(out, (i, column), values)
    else:
        for lane in range(out.shape[1] - column):
            out[i, column + lane] = lane_of(values, lane)


@inline
def entries(rows: SparseRows, i: int) -> tuple[np.uint64, np.uint64, float]:
    """Where row `i` starts and stops, and the scale of its values."""
    scale = rows.scales[i] if rows.scales.shape[0] else 1.0
    return np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1]), scale


@generic
def request_whole_row(rows: Rows, i: int) -> None:
    """For a lone row: its lines then arrive together, not in turn."""
    d = rows.values.shape[1]
    for cell in range(np.int64(i) * d, (np.int64(i) + 1) * d, COLUMNS):
        prefetch_cells(rows.values, cell, 1)


@variant(request_whole_row, SparseRows)
def _already_read(rows: SparseRows, i: int) -> None:
    """Sparse rows have no packed copy, so scoring has brought them."""


@generic
def request_rows(rows: Rows, listed: Indices, start: int, stop: int) -> None:
    """Ask the memory for the rows `listed[start:stop]`, which will be read soon."""
    for at in range(start, stop):
        prefetch_row(rows.values, listed[at])


@variant(request_rows, SparseRows)
def _leave_to_hardware(rows: SparseRows, listed: Indices, start: int, stop: int) -> None:
    """Time goes on the centres' cells here, not on the row's own."""


@generic
def add_row(rows: Rows, i: int, weight: float, totals: Doubles, j: int) -> None:
    """Add `weight` times row `i` to the padded `totals[j]`."""
    for column in range(0, totals.shape[1], COLUMNS):
        accumulate(totals, (j, column), read_padded(rows, i, column) * weight)


@variant(add_row, SparseRows)
def _add_sparse_row(rows: SparseRows, i: int, weight: float, totals: Doubles, j: int) -> None:
    start, stop, scale = entries(rows, i)
    for at in range(start, stop):
        totals[j, rows.columns[at]] += rows.values[at] * scale * weight
