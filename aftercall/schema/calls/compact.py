"""The base of the values that a call has dozens of, such as its turns."""

from msgspec import Struct, structs
from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema


class Compact(Struct, frozen=True, gc=False):
    """It is built ten times as fast as a frozen dataclass. Its fields hold no containers, so it forms no cycles."""

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        """Lets pydantic read one from a stored row, which has every field."""
        parameters = [
            core_schema.arguments_parameter(field.name, handler.generate_schema(field.type))
            for field in structs.fields(cls)
        ]
        return core_schema.call_schema(core_schema.arguments_schema(parameters), cls)
