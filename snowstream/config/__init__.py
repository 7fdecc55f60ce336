"""The configuration: its keys, and how a file, variables and `--set` combine into it."""

from snowstream.config.loading import load_config
from snowstream.config.schema import Config

__all__ = ["Config", "load_config"]
