# A whole pipeline to look at, with no logins and every port on loopback:
#   docker compose -f deploy/compose/compose.yaml up --build

name: snowstream

x-snowstream: &snowstream
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  environment:
    SNOWSTREAM_BROKER__SERVERS: kafka:19092
  depends_on:
    kafka: {condition: service_healthy}

x-replica: &replica
  <<: *snowstream
  stop_grace_period: 60s
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9464/readyz")
    interval: 10s
    timeout: 5s
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 60s

  replica-a:
    <<: *replica
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["replica-a:/srv/snowstream/state"]

  replica-b:
    <<: *replica
    ports: ["127.0.0.1:9465:9464"]
    volumes: ["replica-b:/srv/snowstream/state"]

  # Generated tickets. Every 15 minutes most products move to another team.
  feed:
    <<: *snowstream
    entrypoint: [sh, -c]
    command: ["snowstream generate --count 0 --rate 5 --drift-every 4500 | snowstream send -"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this machine may look, and nobody can log in to change anything.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/snowstream.json
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/snowstream.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/snowstream.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/snowstream.json:ro
    depends_on: [prometheus]

volumes:
  kafka:
  replica-a:
  replica-b:
  prometheus:
