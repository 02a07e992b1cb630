# Copy env.example to .env and fill it in; nothing starts until you have. See docs/guides/deployment.md.
name: pairgauge

x-pairgauge: &pairgauge
  build: {context: .., dockerfile: deploy/Dockerfile}
  image: pairgauge:local
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    PAIRGAUGE_DATABASE_URL: postgresql://pairgauge:${POSTGRES_PASSWORD:?set it in .env}@postgres/pairgauge
    PAIRGAUGE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    PAIRGAUGE_DASHBOARD_TOKEN: ${PAIRGAUGE_DASHBOARD_TOKEN:?set it in .env}
    PROLIFIC_API_TOKEN:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
  volumes:
    - results:/data
    - ${CAMPAIGNS:?set it in .env}:/campaigns:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker-health: &worker-health
  test: [CMD-SHELL, "celery -A pairgauge_workers.celery.app inspect ping -d worker@$$HOSTNAME"]
  interval: 60s
  timeout: 20s
  start_period: 30s

services:
  steps:
    <<: *pairgauge
    command: [worker, --name, worker, --only, steps]
    healthcheck: *worker-health

  fits:
    <<: *pairgauge
    command: [worker, --name, worker, --only, fits, --concurrency, "2"]
    healthcheck: *worker-health

  web:
    <<: *pairgauge
    command: [serve, --host, 0.0.0.0, --port, "8800"]
    # The dashboard stays on this machine. Only the rating page goes through the proxy.
    ports: ["127.0.0.1:8800:8800"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8800/healthz').raise_for_status()"]
      interval: 30s
      timeout: 10s
      start_period: 20s

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      PAIRGAUGE_DOMAIN: ${PAIRGAUGE_DOMAIN:?set it in .env}
      PAIRGAUGE_PAGE: web:8801
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]
      interval: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pairgauge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, pairgauge]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing in Redis needs to survive, so nothing is saved.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  certificates:
  ledger:
  results:
