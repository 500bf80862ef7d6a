"""A digest as Slack's blocks, within Slack's limits, with every name kept as text."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import HttpUrl

from aftercall.schema.features.digests import Line, Message, Section

# Slack counts characters, and is known to refuse blocks that hold about 13,000 in all. Bytes are never fewer.
MAX_BYTES = 11_000
MAX_BLOCK_BYTES = 3_000
_LONGEST_LINK = 500
# Slack has no escape for its formatting, so those characters get look-alikes. Inside a word, "_" formats nothing.
_LOOK_ALIKES = str.maketrans("*~`|", "∗∼ˋ∣")
_OUTER_UNDERSCORE = re.compile(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


def fitted(message: Message, public_url: HttpUrl | None) -> Message:
    """While it is too long, its longest section loses its links, and then its last line."""
    sections = [*message.sections]
    sizes = [_size(section, public_url) for section in sections]
    while sum(sizes) > MAX_BYTES:
        place = sizes.index(max(sizes))
        longest = sections[place]
        if public_url and any(line.path for line in longest.lines):
            sections[place] = replace(longest, lines=tuple(replace(line, path="") for line in longest.lines))
        else:
            sections[place] = replace(longest, lines=longest.lines[:-1], left_out=longest.left_out + 1)
        sizes[place] = _size(sections[place], public_url)
    return replace(message, sections=tuple(sections))


def rendered(name: str, message: Message, public_url: HttpUrl | None) -> dict[str, Any]:
    """Slack finds links in `text`, which is the notification, so that holds no name."""
    days = " to ".join(f"{day.day} {day:%B}" for day in (message.first_day, message.last_day))
    opening = f"*{_text(name)}*, {_linked(days, message.path, public_url)} (UTC)\n{message.summary}"
    texts = [opening, *(text for section in message.sections for text in _block_texts(section, public_url))]
    return {
        "text": f"Weekly digest, {days}. {message.summary}",
        # Without `verbatim`, Slack would turn @here into a mention and example.com into a link.
        "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in texts],
        "unfurl_links": False,
    }


def _block_texts(section: Section, public_url: HttpUrl | None) -> Iterator[str]:
    rest = [f"… and {section.left_out:,} more"] if section.left_out else []
    text = f"*{section.title}*"
    for line in [*(_bullet(line, public_url) for line in section.lines), *rest]:
        if len(f"{text}\n{line}".encode()) > MAX_BLOCK_BYTES:
            yield text
            text = line
        else:
            text += f"\n{line}"
    yield text


def _size(section: Section, public_url: HttpUrl | None) -> int:
    return sum(len(text.encode()) for text in _block_texts(section, public_url))


def _bullet(line: Line, public_url: HttpUrl | None) -> str:
    return f"• {_linked(_text(line.subject), line.path, public_url)}: {_text(line.text)}"


def _linked(label: str, path: str, public_url: HttpUrl | None) -> str:
    url = html.escape(str(public_url).rstrip("/") + path, quote=False)
    return f"<{url}|{label}>" if public_url and path and len(url) <= _LONGEST_LINK else label


def _text(text: str) -> str:
    """On one line, with nothing that is invisible or that reverses what follows it."""
    visible = "".join(character if character.isprintable() else " " for character in text)
    return html.escape(_OUTER_UNDERSCORE.sub("＿", visible.translate(_LOOK_ALIKES)), quote=False)
