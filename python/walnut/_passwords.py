"""Keeps a database's password from the library, which puts a source's name into messages, summaries and reports.

The library gets the URL with *** for the password, and only the code that connects asks for the real one.
"""

from urllib.parse import quote_from_bytes, unquote_to_bytes

from walnut import _native

_real_urls: dict[str, str] = {}


def hidden(path: str) -> str:
    """Returns any path but a URL with a password as it is."""
    pieces = _native.split_at_passwords(path)
    if len(pieces) == 1:
        return path
    shown = "***".join(pieces[::2])
    pieces[1::2] = map(_encoded, pieces[1::2])
    _real_urls[_without_table(shown)] = _without_table("".join(pieces))
    return shown


def revealed(url: str) -> str:
    return _real_urls.get(url, url)


def _encoded(password: str) -> str:
    """libpq would take the end of `p@ss` for the host, and show it in its error."""
    return quote_from_bytes(unquote_to_bytes(password.encode(errors="surrogateescape")), safe="")


def _without_table(url: str) -> str:
    return url.partition("#")[0]
