# docs/configuration.md lists every key.

name: snowstream
model: main

broker:
  servers: kafka:9092
  # The Secret `snowstream`, if there is one, is mounted at /etc/snowstream/secrets.
  # security:
  #   protocol: SASL_SSL
  #   mechanism: SCRAM-SHA-512
  #   username: snowstream
  #   password_file: /etc/snowstream/secrets/password
  #   ca_file: /etc/snowstream/secrets/ca.crt

logs:
  format: json
