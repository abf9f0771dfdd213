# A mesh on one host, with credentials. docs/deployment.md says how to use it.
name: skillmesh

x-skillmesh: &skillmesh
  build: .
  # It reaps the processes that skills start.
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Routers write a line for each call, and this driver rotates its files.
  logging: { driver: local }
  # Calls in flight get this long to end. Keep it above your longest timeout_ms.
  stop_grace_period: 150s
  depends_on:
    nats: { condition: service_healthy }

x-ready: &ready
  test:
    [
      CMD,
      node,
      -e,
      "fetch('http://127.0.0.1:9100/readyz').then((it) => process.exit(it.ok ? 0 : 1))",
    ]
  interval: 10s
  start_period: 30s

services:
  keys:
    build: .
    command: [sh, deploy/make-keys.sh, /keys]
    network_mode: none
    volumes:
      - server-keys:/keys/server
      - router-keys:/keys/router
      - runner-keys:/keys/runner
      - console-keys:/keys/console
      - gateway-keys:/keys/gateway

  nats:
    image: nats:2.15.3-alpine
    command: [nats-server, --config, /etc/nats/nats-server.conf]
    restart: unless-stopped
    ports: ["127.0.0.1:4222:4222"]
    volumes:
      - ./deploy/nats-server.conf:/etc/nats/nats-server.conf:ro
      - server-keys:/etc/nats/auth:ro
      - nats-data:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 60s
    depends_on:
      keys: { condition: service_completed_successfully }

  router:
    <<: *skillmesh
    command: [skillmesh, router, --metrics-host, 0.0.0.0, --metrics-port, "9100"]
    environment:
      NATS_URL: nats://nats:4222
      NATS_NKEY: /keys/router/router.main.nk
      SKILLMESH_SECRET_KEY_FILE: /keys/router/secret.key
      SKILLMESH_NATS_MONITOR: http://nats:8222
    volumes: ["router-keys:/keys/router:ro"]
    healthcheck: *ready
    deploy: { replicas: 2 }

  runner:
    <<: *skillmesh
    command: [skillmesh, runner, skills, --metrics-host, 0.0.0.0, --metrics-port, "9100"]
    environment:
      NATS_URL: nats://nats:4222
      NATS_NKEY: /keys/runner/runner.default.nk
    volumes: ["runner-keys:/keys/runner:ro"]
    healthcheck: *ready
    deploy: { replicas: 2 }

  console:
    <<: *skillmesh
    command: >-
      skillmesh console --host 0.0.0.0 --port 4280
      --agent console --agent-nkey /keys/console/agent.console.nk
      --approver console --approver-nkey /keys/console/approver.console.nk
    environment:
      NATS_URL: nats://nats:4222
      NATS_NKEY: /keys/console/operator.admin.nk
      SKILLMESH_CONSOLE_TOKEN: ${SKILLMESH_CONSOLE_TOKEN:?set it in .env to a secret, such as the output of openssl rand -hex 24}
    ports: ["127.0.0.1:4280:4280"]
    volumes: ["console-keys:/keys/console:ro"]
    healthcheck:
      <<: *ready
      test:
        [
          CMD,
          node,
          -e,
          "fetch('http://127.0.0.1:4280/healthz').then((it) => process.exit(it.ok ? 0 : 1))",
        ]

  # It does not start without a token or an issuer, so it runs only with COMPOSE_PROFILES=gateway.
  gateway:
    <<: *skillmesh
    profiles: [gateway]
    command: skillmesh gateway --host 0.0.0.0 --port 4290 --agent gateway
    environment:
      NATS_URL: nats://nats:4222
      NATS_NKEY: /keys/gateway/agent.gateway.nk
      SKILLMESH_GATEWAY_TOKEN: ${SKILLMESH_GATEWAY_TOKEN:-}
      SKILLMESH_PUBLIC_URL: ${SKILLMESH_PUBLIC_URL:-http://127.0.0.1:4290}
      SKILLMESH_ISSUER: ${SKILLMESH_ISSUER:-}
      SKILLMESH_AUDIENCE: ${SKILLMESH_AUDIENCE:-}
      SKILLMESH_SCOPE: ${SKILLMESH_SCOPE:-}
      SKILLMESH_USER_CLAIM: ${SKILLMESH_USER_CLAIM:-}
      SKILLMESH_GROUPS_CLAIM: ${SKILLMESH_GROUPS_CLAIM:-}
      SKILLMESH_CLIENT_ID: ${SKILLMESH_CLIENT_ID:-}
      SKILLMESH_GATEWAY_CLIENT_SECRET: ${SKILLMESH_GATEWAY_CLIENT_SECRET:-}
    ports: ["127.0.0.1:4290:4290"]
    volumes: ["gateway-keys:/keys/gateway:ro"]
    healthcheck:
      <<: *ready
      test:
        [
          CMD,
          node,
          -e,
          "fetch('http://127.0.0.1:4290/healthz').then((it) => process.exit(it.ok ? 0 : 1))",
        ]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus-data:/prometheus

volumes:
  nats-data:
  prometheus-data:
  server-keys:
  router-keys:
  runner-keys:
  console-keys:
  gateway-keys:
