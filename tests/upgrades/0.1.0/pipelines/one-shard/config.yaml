{"shards": 1, "topics": {"partitions": 2}, "labels": {"wait": "36500d"}, "metrics": {"port": null}}
