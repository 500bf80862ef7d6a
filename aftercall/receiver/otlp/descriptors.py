"""Copies of OTLP's message types that leave some of their fields undecoded."""

from functools import cache

from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass


@cache
def with_opaque_fields(message: Descriptor, names: tuple[str, ...]) -> Descriptor:
    """Those fields are declared as bytes, which is the same as a message on the wire."""
    pool = DescriptorPool()

    def add(file: FileDescriptor) -> None:
        for dependency in file.dependencies:
            add(dependency)
        copy = FileDescriptorProto.FromString(file.serialized_pb)
        for field in (field for kind in copy.message_type for field in kind.field if field.name in names):
            field.type = field.TYPE_BYTES
            field.ClearField("type_name")
        pool.Add(copy)

    add(message.file)
    copied: Descriptor = pool.FindMessageTypeByName(message.full_name)
    return copied


@cache
def one_level_of(message: Descriptor) -> type[Message]:
    """No field repeats, so protobuf merges a list's messages into one, whose contents it keeps as unknown fields."""
    file = FileDescriptorProto(name="level")
    file.message_type.add(name="Contents")
    level = file.message_type.add(name="Level")
    for field in message.fields:
        if field.message_type:
            level.field.add(name=field.name, number=field.number, type="TYPE_MESSAGE", type_name=".Contents")
        elif field.is_repeated:
            level.field.add(name=field.name, number=field.number, type="TYPE_BYTES")
    pool = DescriptorPool()
    pool.Add(file)
    return GetMessageClass(pool.FindMessageTypeByName("Level"))
