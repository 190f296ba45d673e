"""The vector type, and how its values are taken apart and put together in LLVM IR."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from fastclust.runtime.cpu import WORDS

type Vector = Any  # A value of `VectorType` inside a kernel; it has no Python form.
type Typed = tuple[Any, Callable[..., Any]]  # What an intrinsic returns: a signature, an emitter.
INT32 = ir.IntType(32)


class VectorType(types.Type):
    """`depth` rows of `lanes` values, held in registers.

    LLVM splits each row over as many registers as the CPU needs, so one kernel source serves
    AVX-512, AVX2, SSE2 and NEON. Shapes broadcast as in NumPy.
    """

    def __init__(self, dtype: Any, lanes: int, depth: int = 1) -> None:
        self.dtype, self.lanes, self.depth = dtype, lanes, depth
        super().__init__(f"Vector({dtype}, {depth} x {lanes})")

    def of(self, dtype: Any) -> VectorType:
        return VectorType(dtype, self.lanes, self.depth)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        row = ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes)
        super().__init__(
            manager, vector, row if vector.depth == 1 else ir.ArrayType(row, vector.depth)
        )


def shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(order))(list(order)))


def from_scalars(builder: Any, scalars: Sequence[Any]) -> Any:
    row = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        row = builder.insert_element(row, scalar, INT32(lane))
    return row


def to_scalars(builder: Any, row: Any) -> list[Any]:
    return [builder.extract_element(row, INT32(lane)) for lane in range(row.type.count)]


def from_rows(builder: Any, rows: Sequence[Any]) -> Any:
    return rows[0] if len(rows) == 1 else cgutils.pack_array(builder, rows)


def to_rows(builder: Any, value: Any) -> list[Any]:
    return (
        list(cgutils.unpack_tuple(builder, value))
        if isinstance(value.type, ir.ArrayType)
        else [value]
    )


def broadcast(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> list[Any]:
    """The rows of `value` in the shape of `target`. A scalar also takes its dtype."""
    if not isinstance(source, VectorType):
        value = from_scalars(builder, [context.cast(builder, value, source, target.dtype)])
    rows = to_rows(builder, value)
    if rows[0].type.count != target.lanes:
        first_lane = ir.VectorType(INT32, target.lanes)(None)
        rows = [builder.shuffle_vector(row, row, first_lane) for row in rows]
    return rows * (target.depth // len(rows))


def common_type(*operands: Any) -> Any:
    """The type that `operands` broadcast to; the first one's if all are scalars."""
    vectors = [operand for operand in operands if isinstance(operand, VectorType)]
    if not vectors:
        return types.unliteral(operands[0])
    dtypes = {vector.dtype for vector in vectors}
    lanes = {vector.lanes for vector in vectors} - {1}
    depths = {vector.depth for vector in vectors} - {1}
    if max(len(dtypes), len(lanes), len(depths)) > 1:
        raise TypeError(f"Cannot combine {vectors}.")
    return VectorType(dtypes.pop(), max(lanes, default=1), max(depths, default=1))


def call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    """Call the LLVM intrinsic `name`, overloaded on the type of its first operand."""
    kind = operands[0].type
    suffix = (
        f"v{kind.count}{kind.element.intrinsic_name}"
        if isinstance(kind, ir.VectorType)
        else kind.intrinsic_name
    )
    return call_target(builder, f"{name}.{suffix}", *operands)


def call_target(builder: Any, name: str, *operands: Any) -> Any:
    """Call the LLVM intrinsic with this full name, which returns its first operand's type."""
    signature = ir.FunctionType(operands[0].type, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, operands)


def joined(builder: Any, pieces: Sequence[Any]) -> Any:
    """One row from a power of two of shorter ones."""
    while len(pieces) > 1:
        order = range(2 * pieces[0].type.count)
        pieces = [
            shuffle(builder, *pair, order) for pair in zip(pieces[::2], pieces[1::2], strict=True)
        ]
    return pieces[0]


def by_register(builder: Any, instruction: Callable[..., Any], *rows: Any) -> Any:
    """Apply an instruction that LLVM cannot split by itself to each register of `rows`."""
    pieces = [
        instruction(*(shuffle(builder, row, row, range(at, at + WORDS)) for row in rows))
        for at in range(0, rows[0].type.count, WORDS)
    ]
    return joined(builder, pieces)
