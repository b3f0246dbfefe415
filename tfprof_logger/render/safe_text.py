"""Keeps text from a model file from acting as anything but text."""

import re

PAGE_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
# An underscore between two letters or digits is not emphasis, and most layer names have one.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+#]|^>(?!=)")
_GITHUB_TRIGGER = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[\w+-]+:(?!\w))|\bwww(?=\.)", re.IGNORECASE)


def printable(text: str) -> str:
    """Spells out control and direction characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def markdown_text(text: str) -> str:
    """Text with nothing that Markdown, or GitHub's mentions, emoji and bare links, would act on."""
    text = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))
    return _GITHUB_TRIGGER.sub("\\g<0>&#8203;", text)


def spreadsheet_text(text: str) -> str:
    """Text with an apostrophe before it, if a spreadsheet would otherwise read it as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
