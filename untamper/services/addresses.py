"""Checks of the addresses and keys that a user gives for a service."""

import os

from yarl import URL

from untamper.errors import UntamperError


def base_url(written: str, what: str) -> URL:
    """`written` as a URL that paths can be added to. A message never repeats it, since it may hold a key."""
    try:
        url = URL(written.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise UntamperError(f"{what} must be a URL like http://127.0.0.1:8000")
    if url.user is not None or url.password is not None or url.query_string or url.fragment:
        raise UntamperError(f"{what} must have no user, password, query or fragment; keys go in the environment")
    return url


def secret_from(variable: str) -> str | None:
    """A key or token from the environment, without the line end that a file of secrets leaves on it."""
    secret = os.environ.get(variable, "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise UntamperError(f"{variable} holds characters that cannot go in a header")
    return secret or None
