# CAUSALTIME_API_KEYS=lab:$(openssl rand -hex 24) docker compose up --build
name: causaltime

x-causaltime: &causaltime
  build: .
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *causaltime
  environment:
    CAUSALTIME_REDIS_URL: redis://redis:6379/0
  # Workers serve no HTTP. The web service's /readyz reports on them.
  healthcheck:
    disable: true
  stop_grace_period: 2m

services:
  web:
    <<: *causaltime
    environment:
      CAUSALTIME_REDIS_URL: redis://redis:6379/0
      CAUSALTIME_API_KEYS: ${CAUSALTIME_API_KEYS:?Give at least one key, as name:secret}
    ports:
      - 127.0.0.1:8000:8000

  live:
    <<: *worker
    command: worker --queue live

  bulk:
    <<: *worker
    command: worker --queue bulk

  redis:
    image: redis:7
    command: redis-server --appendonly yes --maxmemory 4gb --maxmemory-policy noeviction
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      retries: 60

volumes:
  redis:
