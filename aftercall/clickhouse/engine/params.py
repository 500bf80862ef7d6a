"""Lets pieces of SQL carry their own values, so that they can be combined."""

from dataclasses import dataclass, field

TIME = "DateTime64(3, 'UTC')"


@dataclass(slots=True)
class Params:
    """Collects the values of one query as its text is put together."""

    bound: dict[str, object] = field(default_factory=dict)

    def __call__(self, value: object, type: str = "String") -> str:
        name = f"value_{len(self.bound)}"
        self.bound[name] = value
        return f"{{{name}:{type}}}"
