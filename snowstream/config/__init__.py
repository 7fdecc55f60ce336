"""The configuration: its keys, and how a file, variables and `--set` combine into it."""

from snowstream.config.loading import load_config
from snowstream.config.model import ModelSettings
from snowstream.config.schema import Config

__all__ = ["Config", "ModelSettings", "load_config"]
