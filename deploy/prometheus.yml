# For docker-compose.yml, where a service's name resolves to each of its replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: skillmesh-router
    dns_sd_configs:
      - { names: [router], type: A, port: 9100, refresh_interval: 10s }

  - job_name: skillmesh-runner
    dns_sd_configs:
      - { names: [runner], type: A, port: 9100, refresh_interval: 10s }
