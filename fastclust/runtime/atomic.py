"""The few operations by which threads share memory while they run."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fastclust.runtime.simd.memory import address, as_indices, check_bounds
from fastclust.runtime.simd.vector import Typed


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, index = signature.args[0], as_indices(context, builder, values[1], signature.args[1])
    check_bounds(context, builder, array, values[0], index, 1)
    pointer = address(context, builder, array, values[0], index, 1)
    return builder.bitcast(pointer, context.get_data_type(array.dtype).as_pointer())


@intrinsic
def read_shared(_: Any, array: Any, index: Any) -> Typed:
    """`array[index]`, read anew each time."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values)
        return builder.load_atomic(pointer, "monotonic", array.dtype.bitwidth // 8)

    return array.dtype(array, index), emit


@intrinsic
def write_shared(_: Any, array: Any, index: Any, value: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _pointer(context, builder, signature, values)
        builder.store_atomic(values[2], pointer, "monotonic", array.dtype.bitwidth // 8)

    return types.void(array, index, array.dtype), emit


@intrinsic
def replace_if(_: Any, array: Any, index: Any, expected: Any, value: Any) -> Typed:
    """Set `array[index]` to `value` if it is `expected`, in one step. Say if it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values)
        return builder.extract_value(builder.cmpxchg(pointer, values[2], values[3], "monotonic"), 1)

    return types.boolean(array, index, array.dtype, array.dtype), emit
