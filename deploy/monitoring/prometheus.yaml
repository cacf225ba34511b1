# A whole Prometheus configuration, for a watcher with `metrics_listen = "127.0.0.1:7426"`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: rowhouse
    static_configs:
      - targets: ["127.0.0.1:7426"]
