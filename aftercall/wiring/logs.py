"""The log goes to standard error: plain lines on a terminal, JSON anywhere else.

An exception's message can quote a caller, so `exc_info` is logged as stack frames alone unless the level is debug.
"""

import logging
import sys
from contextlib import suppress
from pathlib import Path
from traceback import walk_tb

import structlog
from structlog.typing import EventDict, Processor


class _StandardError:
    """The log may share the store's disk. When that is full, a line is lost, and the work that it tells of goes on."""

    def msg(self, line: str) -> None:
        with suppress(OSError):
            print(f"{line}\n", end="", file=sys.stderr, flush=True)

    debug = info = warning = error = critical = msg


def configure(level: str) -> None:
    exceptions: Processor = structlog.processors.format_exc_info if level == "debug" else _frames_only
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(ensure_ascii=False)
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), exceptions, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _StandardError(),
    )
    logging.basicConfig(handlers=[_LibraryHandler()], force=True)
    # aiohttp quotes the bytes of a malformed request, which may hold a token.
    # The store's client repeats, in another form, what is logged here already.
    # It also resets the level of "urllib3" when it is imported, so the logger below that one is named too.
    for library in ("aiohttp", "clickhouse_connect", "urllib3", "urllib3.connectionpool"):
        logging.getLogger(library).setLevel(logging.INFO if level == "debug" else logging.CRITICAL)


class _LibraryHandler(logging.Handler):
    """Brings libraries' records under the same rule. asyncio, for one, quotes the exception of a task that died."""

    def emit(self, record: logging.LogRecord) -> None:
        log = structlog.get_logger().bind(library=record.name)
        if record.exc_info:
            log.error("an error was not handled", exc_info=record.exc_info)
        else:
            log.warning(record.getMessage())


def _frames_only(_logger: object, _method: str, event: EventDict) -> EventDict:
    given = event.pop("exc_info", None)
    if error := sys.exception() if given is True else given[1] if isinstance(given, tuple) else given:
        event["exception"] = "\n".join(_frames(error, set()))
    return event


def _frames(error: BaseException, seen: set[int]) -> list[str]:
    """The error's type and where it was raised, followed by the same for the errors that led to it."""
    seen.add(id(error))
    lines = [type(error).__name__]
    for frame, line in walk_tb(error.__traceback__):
        lines.append(f"  {Path(*Path(frame.f_code.co_filename).parts[-3:])}:{line} in {frame.f_code.co_name}")
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    for cause in causes:
        if cause is not None and id(cause) not in seen:
            kind, *frames = _frames(cause, seen)
            lines += [f"caused by {kind}", *frames]
    return lines
