# For the Compose stack. Elsewhere, list each replica and shadow once, and never a load balancer.

global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: snowstream
    static_configs:
      - targets: ["replica-a:9464", "replica-b:9464"]
