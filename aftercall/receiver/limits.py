"""How much the receiver takes. docs/ingest.md lists the same figures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aftercall.schema.errors import TooLarge, Unavailable

MIB = 1 << 20
MAX_REQUEST_BYTES = 64 * MIB
MAX_STORED_BYTES = 256 * MIB  # every row repeats its resource and scope
MAX_NESTED_BYTES = 256 * MIB  # a value is copied once for each array or map around it
MAX_VALUES = 5_000_000
MAX_EVENTS = 2_000_000  # assembly makes an object and a map of each
MAX_AUDIO_BYTES = 1024 * MIB
MAX_HEADER_BYTES = 4 * MIB
MAX_REPORTS = 1_000
MAX_REPORT_ENTRIES = 100_000
READ_TIMEOUT_SECONDS = 60
RETRY_AFTER_SECONDS = 1

Hold = Callable[[int], None]


def refuse_past(limit: int, size: int, what: str) -> None:
    if size > limit:
        raise TooLarge(f"{what} is over the limit of {limit // MIB} MiB. Send smaller batches.")


def too_many(limit: int, what: str) -> TooLarge:
    return TooLarge(f"The request holds over {limit:,} {what}. Send smaller batches.")


class Budget:
    """Bounds the bytes held for requests that are not stored yet."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.used = 0

    @contextmanager
    def holding(self) -> Iterator[Hold]:
        """Yields a function that holds that many more bytes until the block ends, or raises `Unavailable`."""
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            # A request that is alone always fits, or a small budget would refuse it for ever.
            if self.used + size > self._limit and self.used > held:
                raise Unavailable("The receiver is busy. Send the request again.")
            self.used += size
            held += size

        try:
            yield hold
        finally:
            self.used -= held
