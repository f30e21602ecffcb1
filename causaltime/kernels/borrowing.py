"""Passing a named tuple between kernels by its address.

Numba copies every field of every array in a tuple at each call. The sampler's moves are short and its tuples long, so
the copies would cost more than the moves, both to run and to compile.
"""

from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Borrowed(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"Borrowed({fields})")


@register_model(Borrowed)
class _Address(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Borrowed) -> None:
        super().__init__(manager, kind, manager.lookup(kind.fields).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Borrowed

    def generic_resolve(self, kind: Borrowed, name: str) -> Any:  # type: ignore[override]
        return kind.fields[kind.fields.fields.index(name)]


@lower_getattr_generic(Borrowed)
def _read_field(context: Any, builder: Any, kind: Borrowed, address: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, address, 0, kind.fields.fields.index(name)))


@intrinsic
def _address_of(_: Any, fields: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Borrowed(fields)(fields), build


borrow = cast(Any, _address_of)
"""A view of a kernel's own argument, with the same fields, for it to hand to a `loop`. It counts no references."""
