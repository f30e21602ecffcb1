"""Times and lists of them. The library checks them; here they only shed the wrappings that R and MATLAB add."""

from typing import Any, ClassVar

from causaltime.model import checks
from schemas.fields import Described
from schemas.values import as_list, as_object, checked, lone


def as_time(value: Any) -> float:
    return checked(checks.time, lone(value))


def unwrapped(values: Any) -> Any:
    """A series as a list, with each of its numbers out of any list of one."""
    if type(values) is not list:
        return as_list(values) if type(values) is dict or not hasattr(values, "__array__") else values
    if not values or type(values[0]) is not list:
        return values
    return [[lone(bound) for bound in each] if type(each) is list and len(each) == 2 else lone(each) for each in values]


class Time(Described):
    shape: ClassVar = {"type": "number"}

    def read(self, value: Any) -> float:
        return as_time(value)


class ByNode(Described):
    """An object from node names to series."""

    def __init__(self, items: dict[str, Any], description: str, **options: Any) -> None:
        super().__init__(description, **options)
        self.metadata = {"type": "object", "additionalProperties": {"type": "array", "items": items}, **self.metadata}

    def read(self, value: Any) -> dict[str, Any]:
        return {node: unwrapped(values) for node, values in as_object(value).items()}
