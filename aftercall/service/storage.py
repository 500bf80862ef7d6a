"""The state of the disk under the store."""

from aftercall.service.context import Context


def warnings(context: Context) -> list[str]:
    return context.service.db.storage_warnings()
