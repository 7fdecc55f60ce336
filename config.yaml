# Every key has a default, so this file may be empty. docs/configuration.md lists them all.
# `--set broker.servers=localhost:9092` and SNOWSTREAM_BROKER__SERVERS override it.

name: snowstream # The prefix of the pipeline's topics: snowstream-examples, snowstream-predictions...
model: main

broker:
  servers: embedded # A SQLite file. For Kafka: host:port,host:port
  path: state/broker.db

snapshots:
  path: state/snapshots
  every: 60s

metrics:
  host: 127.0.0.1
  port: 9464

# To read a topic that exists already, name it and say where its messages hold their id and label:
#
# topics:
#   examples: [tickets]
# input:
#   id: ticket.number
#   label: ticket.team
#
# To predict several things of each message, in place of input.label:
#
# targets:
#   team: {label: ticket.team}
#   tags: {task: tags}
#   hours: {task: number}
