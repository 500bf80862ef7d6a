"""Writes operations from the schema, so that a field which is added later is tried too."""

import json

from graphql import (
    get_named_type,
    get_nullable_type,
    is_enum_type,
    is_input_object_type,
    is_leaf_type,
    is_list_type,
    is_required_argument,
    is_required_input_field,
)

from aftercall.graphql.rules import Needs
from aftercall.graphql.schema import schema

SCHEMA = schema._schema
_SCALARS = {"Int": "1", "Float": "1", "Boolean": "false", "DateTime": '"2027-01-02T09:00:00Z"'}


def rule_of(field):
    directives = field.extensions["strawberry-definition"].directives
    return next((directive.right for directive in directives if isinstance(directive, Needs)), None)


def any_value(type):
    type = get_nullable_type(type)
    if is_list_type(type):
        return "[]"
    if is_input_object_type(type):
        needed = (f"{name}: {any_value(f.type)}" for name, f in type.fields.items() if is_required_input_field(f))
        return f"{{{', '.join(needed)}}}"
    return next(iter(type.values)) if is_enum_type(type) else _SCALARS.get(type.name, json.dumps("nothing"))


def called(name, field, /, **values):
    """The field with its required arguments, each from `values` or else made up, and any `filter` in `values`."""
    names = [n for n, argument in field.args.items() if is_required_argument(argument) or n in {"filter"} & {*values}]
    needed = [f"{n}: {values.get(n) or any_value(field.args[n].type)}" for n in names]
    return f"{name}({', '.join(needed)})" if needed else name


def smallest(name, field):
    return called(name, field) + ("" if is_leaf_type(get_named_type(field.type)) else " { __typename }")
