"""Each task's kind of network and of head."""

from collections.abc import Callable
from typing import Any

from snowstream.learner.core import Core
from snowstream.learner.regressor import Regressor
from snowstream.learner.tagger import Tagger
from snowstream.messages.targets import Task
from snowstream.model.class_head import ClassHead
from snowstream.model.head import Head
from snowstream.model.number_head import NumberHead
from snowstream.model.tags_head import TagsHead

Network = Core | Tagger | Regressor

NETWORKS: dict[Task, type[Network]] = {"class": Core, "tags": Tagger, "number": Regressor}
HEADS: dict[Task, Callable[[str, Any], Head]] = {
    "class": ClassHead,
    "tags": TagsHead,
    "number": NumberHead,
}
