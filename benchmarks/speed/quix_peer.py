# /// script
# dependencies = ["quixstreams>=3.28", "river>=0.27"]
# ///
"""River's PAClassifier inside Quix Streams, exactly once.

Usage: uv run quix_peer.py SERVERS NAME LABEL... Quix pins its own confluent-kafka, so this script
has an environment of its own.
"""

import re
import sys
from typing import Any

from quixstreams import Application
from river import linear_model, multiclass

WORD = re.compile(r"\w+")


def main(servers: str, name: str, *labels: str) -> None:
    is_binary = len(labels) == 2
    model = linear_model.PAClassifier()
    model = model if is_binary else multiclass.OneVsRestClassifier(model)

    def answer(message: dict[str, Any]) -> dict[str, Any]:
        features = dict.fromkeys(WORD.findall(message["text"].casefold()), 1.0)
        predicted = model.predict_one(features)
        model.learn_one(features, message["label"] == labels[1] if is_binary else message["label"])
        return {"id": message["id"], "prediction": labels[predicted] if is_binary else predicted}

    app = Application(
        broker_address=servers,
        consumer_group=name,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        loglevel="ERROR",
    )
    examples = app.dataframe(app.topic(f"{name}-examples"))
    examples.apply(answer).to_topic(app.topic(f"{name}-predictions"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
