"""A labelled stream as one in which every label comes late."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

# In examples.
DELAY = 1000


def with_late_labels(messages: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    labels: deque[dict[str, Any]] = deque()
    for number, message in enumerate(messages):
        yield {key: value for key, value in message.items() if key != "label"} | {"id": number}
        labels.append({"id": number, "label": message["label"]})
        if len(labels) > DELAY:
            yield labels.popleft()
    yield from labels
