"""The bearer tokens that `api.token_file` holds."""

import hmac
from pathlib import Path

from snowstream.errors import UsageError

_HOW = "Write a token into it, as with `openssl rand -hex 32`."


class Tokens:
    """One to a line, so that an old and a new one can both hold while clients change over."""

    def __init__(self, file: Path) -> None:
        try:
            lines = file.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except OSError as error:
            raise UsageError(f"Cannot read api.token_file, {file}: {error.strerror}.") from None
        self._tokens = [token for line in lines if (token := line.strip())]
        if not self._tokens:
            raise UsageError(f"api.token_file, {file}, is empty. {_HOW}")

    def admit(self, authorization: str) -> bool:
        scheme, _, given = authorization.encode(errors="surrogateescape").partition(b" ")
        is_known = any(hmac.compare_digest(given.strip(), token) for token in self._tokens)
        return is_known and scheme.lower() == b"bearer"
