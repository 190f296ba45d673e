"""Moving vectors to and from C-contiguous arrays. All of it obeys `NUMBA_BOUNDSCHECK`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastclust.runtime.arrays import CACHE_LINE
from fastclust.runtime.simd.vector import (
    INT32,
    Typed,
    VectorType,
    call_llvm,
    from_rows,
    from_scalars,
    to_rows,
    to_scalars,
)

INTP = cgutils.intp_t
_PREFETCHED_BYTES = 8 * CACHE_LINE


def as_indices(context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
    """An integer, a tuple of them or a vector of them, as a list of machine words."""
    if isinstance(kind, VectorType):
        return [builder.zext(each, INTP) for each in to_scalars(builder, value)]
    if isinstance(kind, types.BaseTuple):
        members = zip(cgutils.unpack_tuple(builder, value), kind, strict=True)
        return [context.cast(builder, *each, types.intp) for each in members]
    return [context.cast(builder, value, kind, types.intp)]


def check_bounds(
    context: Any, builder: Any, kind: Any, value: Any, index: list[Any], lanes: int
) -> None:
    if context.enable_boundscheck:
        shape = cgutils.unpack_tuple(
            builder, context.make_array(kind)(context, builder, value).shape
        )
        last = builder.add(index[-1], INTP(lanes - 1))
        for position, size in [*zip(index, shape, strict=True), (last, shape[-1])]:
            cgutils.do_boundscheck(context, builder, position, size)


def address(context: Any, builder: Any, kind: Any, value: Any, index: list[Any], lanes: int) -> Any:
    """A pointer to `lanes` elements that start at `index` and run along the last axis."""
    if kind.layout != "C" or len(index) != kind.ndim:
        raise TypeError(f"Cannot address {kind} with {len(index)} indices.")
    array = context.make_array(kind)(context, builder, value)
    offset = index[0]
    for position, size in zip(
        index[1:], cgutils.unpack_tuple(builder, array.shape)[1:], strict=True
    ):
        offset = builder.add(builder.mul(offset, size), position)
    row_type = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(array.data, [offset]), row_type.as_pointer())


def _checked_address(*arguments: Any) -> Any:
    check_bounds(*arguments)
    return address(*arguments)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Typed:
    """`lanes` elements from `array[index]` onwards."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = as_indices(context, builder, values[1], index)
        pointer = _checked_address(context, builder, array, values[0], start, lanes.literal_value)
        return builder.load(pointer, align=1)

    return VectorType(array.dtype, lanes.literal_value)(array, index, lanes), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Write `vector` from `array[index]` onwards; further rows go in the rows below.

    float64 lanes are rounded to fit a float32 array.
    """
    narrows = (vector.dtype, array.dtype) == (types.float64, types.float32)
    if vector.dtype != array.dtype and not narrows:
        raise TypeError(f"Cannot store {vector} in {array}.")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = as_indices(context, builder, values[1], index)
        for depth, row in enumerate(to_rows(builder, values[2])):
            if depth:
                start[-2] = builder.add(start[-2], INTP(1))
            pointer = _checked_address(context, builder, array, values[0], start, vector.lanes)
            builder.store(
                builder.fptrunc(row, pointer.type.pointee) if narrows else row, pointer, align=1
            )

    return types.void(array, index, vector), emit


@intrinsic
def accumulate(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Add one row of floats to `array[index]` onwards."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = as_indices(context, builder, values[1], index)
        pointer = _checked_address(context, builder, array, values[0], start, vector.lanes)
        builder.store(builder.fadd(builder.load(pointer, align=1), values[2]), pointer, align=1)

    return types.void(array, index, vector), emit


@intrinsic(prefer_literal=True)
def take(_: Any, matrix: Any, rows: Any, column: Any, lanes: Any) -> Typed:
    """The block `matrix[rows, column : column + lanes]`, for a vector or tuple of `rows`.

    For a flat array, `rows` holds the position at which each row starts.
    """
    width, depth = lanes.literal_value, rows.lanes if isinstance(rows, VectorType) else len(rows)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        [first] = as_indices(context, builder, values[2], column)
        indices = [
            [row, first] if matrix.ndim == 2 else [builder.add(row, first)]
            for row in as_indices(context, builder, values[1], rows)
        ]
        pointers = [
            _checked_address(context, builder, matrix, values[0], at, width) for at in indices
        ]
        return from_rows(builder, [builder.load(pointer, align=1) for pointer in pointers])

    return VectorType(matrix.dtype, width, depth)(matrix, rows, column, lanes), emit


@intrinsic
def gather(_: Any, array: Any, positions: Any) -> Typed:
    """`array[positions]`, for a vector of `positions`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        element = context.get_data_type(array.dtype).as_pointer()
        pointers = [
            builder.bitcast(
                _checked_address(context, builder, array, values[0], [position], 1), element
            )
            for position in as_indices(context, builder, values[1], positions)
        ]
        return from_scalars(builder, [builder.load(pointer) for pointer in pointers])

    return positions.of(array.dtype)(array, positions), emit


def _request(builder: Any, start: Any, offset: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    options = [INT32(0), INT32(3), INT32(1)]  # for reading, into the nearest cache, as data
    byte = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [offset])
    builder.call(function, [byte, *options])


@intrinsic(prefer_literal=True)
def prefetch_cells(_: Any, array: Any, first: Any, count: Any) -> Typed:
    """Request `array.flat[first : first + count]`, which may lie past the end."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        for offset in range(0, count.literal_value * array.dtype.bitwidth // 8, CACHE_LINE):
            _request(builder, builder.gep(data, [values[1]]), INTP(offset))

    return types.void(array, types.intp, count), emit


@intrinsic
def prefetch_row(_: Any, matrix: Any, row: Any) -> Typed:
    """Request the start of `matrix[row]`; the hardware follows a longer row by itself."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        index = [*as_indices(context, builder, values[1], row), INTP(0)]
        start = _checked_address(context, builder, matrix, values[0], index, 1)
        strides = context.make_array(matrix)(context, builder, values[0]).strides
        size = call_llvm(
            builder, "umin", builder.extract_value(strides, 0), INTP(_PREFETCHED_BYTES)
        )
        _request(builder, start, INTP(0))
        last, step = builder.sub(size, INTP(1)), INTP(-CACHE_LINE)
        with cgutils.for_range_slice(builder, last, INTP(0), step, inc=False) as (offset, _count):
            _request(builder, start, offset)

    return types.void(matrix, row), emit


@intrinsic(prefer_literal=True)
def load_rows(_: Any, matrix: Any, first: Any, lanes: Any, depth: Any) -> Typed:
    """The block `matrix[first : first + depth, :lanes]`."""
    kind = VectorType(matrix.dtype, lanes.literal_value, depth.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        indices = ([builder.add(values[1], INTP(row)), INTP(0)] for row in range(kind.depth))
        pointers = [
            _checked_address(context, builder, matrix, values[0], index, kind.lanes)
            for index in indices
        ]
        return from_rows(builder, [builder.load(pointer, align=1) for pointer in pointers])

    return kind(matrix, types.intp, lanes, depth), emit


@intrinsic
def scatter(_: Any, array: Any, positions: Any, vector: Any) -> Typed:
    """`array.flat[positions] = vector`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        cells = context.make_array(array)(context, builder, values[0])
        targets = as_indices(context, builder, values[1], positions)
        for target, scalar in zip(targets, to_scalars(builder, values[2]), strict=True):
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, target, cells.nitems)
            builder.store(scalar, builder.gep(cells.data, [target]))

    return types.void(array, positions, vector), emit
