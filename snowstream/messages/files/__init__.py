"""Files of examples, as chunks of encoded messages."""

from snowstream.messages.files.formats import read_file
from snowstream.messages.files.rows import Rows

__all__ = ["Rows", "read_file"]
