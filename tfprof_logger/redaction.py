"""Takes what is private out of the text that we print or store: URLs' secrets, literals in code, and home folders."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from .digests import digest

# pathlib turns "://" into ":/", and "::" chains two URLs. A password may hold a slash; "host:80/" is a port, not one.
_URL = re.compile(
    r"(?P<scheme>(?<![\w+.-])[a-zA-Z][\w+.-]+://?)"
    r"(?P<user>[^\s/:\[]+:(?!\d+[/?]|:)[^\s@/]*/[^\s@]*@|[^\s/?]*@|[^\s/:@]+:(?!\d+[/?]|:)[^\s@]*@)?"
    r"""(?P<place>(?:(?!::\w+:/)[^\s?])*)(?:\?(?:\S*[^\s'"),.:;])?)?"""
)
_WITH_CONTAINER = ("abfs", "wasb")  # Before the "@", Azure's URLs have a container and not a user.

_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
_LITERAL = re.compile(
    r"""(?:\b[rRbBuUfFtT]{1,2})?(?P<quote>"{3}|'{3}|["'])(?:\\.?|(?!(?P=quote))[^\\])*(?:(?P=quote)|$)|#.*"""
)
_NESTING_LITERAL = re.compile(r"""\b[rR]?[fFtT][rR]?["'].*""")


def without_secrets(text: str) -> str:
    """The text with no user, password or query in any URL."""

    def plain(url: re.Match[str]) -> str:
        is_container = url["scheme"].startswith(_WITH_CONTAINER) and ":" not in (url["user"] or ":")
        return url["scheme"] + (url["user"] if is_container else "") + url["place"]

    return _URL.sub(plain, text) if ":/" in text else text


def shown_path(path: str) -> str:
    """A path without its secrets. Unlike a URL in a sentence, it does not end at a space."""
    return without_secrets(path.replace(" ", "\0")).replace("\0", " ") if ":/" in path else path


def shown_paths(paths: Iterable[str]) -> dict[str, str]:
    """What each path is called in a report. URLs that differ in their query alone get a digest of it."""
    shown = {path: shown_path(path) for path in paths}
    queries = {path: path.partition("?")[2] for path in shown}
    alike = Counter(name for name, _ in {(shown[path], queries[path]) for path in shown})
    return {
        path: f"{name} ({digest(queries[path].encode(errors='replace'))[:8]})" if alike[name] > 1 else name
        for path, name in shown.items()
    }


def without_literals(line: str) -> str:
    """A line of Python without its comment, and with "..." for each string."""
    if len(_TRIPLE_QUOTE.findall(line)) % 2:  # There is no telling on which side of the quote the code is.
        return ""
    parts, end = [], 0
    for found in _LITERAL.finditer(line):
        parts += [line[end : found.start()], '"..."' if found["quote"] else ""]
        end = found.end()
        if _NESTING_LITERAL.match(found[0]) and found[0].count("{") != found[0].count("}"):
            return "".join(parts)  # An f-string may hold its own quotes.
    return "".join([*parts, line[end:]]).rstrip()


def ends_in_a_string(lines: str) -> bool:
    """Whether whole lines of Python leave a triple-quoted string open. Counting its quotes settles most cases."""
    if not (lines.count('"""') + lines.count("'''")) % 2:
        return False
    return any(found.end() == len(lines) for found in _LITERAL.finditer(lines))


def without_home(text: str) -> str:
    """The text with "~" for each home folder, ours or another user's."""
    return _homes(os.path.expanduser("~")).sub("~", text)


@cache
def _homes(own: str) -> re.Pattern[str]:
    homes = [r"(?:/home|/Users|[A-Za-z]:[\\/]Users)[\\/][\w.@-]+(?: \w+(?=\\))?", "/root"]
    if len(own) > 1:
        homes.insert(0, re.escape(own.rstrip("/\\")))
    return re.compile(rf"(?:(?<![\w./~-])|(?<=file://))(?:{'|'.join(homes)})(?![\w.-])")
