"""Text that stays text in Markdown."""

import re

from ttconform.reports.text.wording import plain


def code(text: str) -> str:
    """An inline span, inside which no markup, link or mention is live."""
    text = plain(text)
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def cell(text: str) -> str:
    return code(text.replace("\\", "/")).replace("|", "\\|")


def block(text: str, language: str = "text") -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
