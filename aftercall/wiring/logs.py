"""The log goes to standard error: plain lines on a terminal, JSON anywhere else."""

import logging
import sys

import structlog


def configure(level: str) -> None:
    renderers: list[structlog.typing.Processor] = (
        [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer(ensure_ascii=False)]
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), *renderers],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # aiohttp quotes the bytes of a malformed request, which may hold a token.
    # The store's client repeats, in another form, what is logged here already.
    for library in ("aiohttp", "clickhouse_connect", "urllib3"):
        logging.getLogger(library).setLevel(logging.INFO if level == "debug" else logging.CRITICAL)
