# Put CAUSALTIME_API_KEYS=name:secret and REDIS_PASSWORD in .env, with any other setting. See docs/guides/hosting.md.
name: causaltime

x-settings: &settings
  CAUSALTIME_REDIS_URL: redis://:${REDIS_PASSWORD:?Give Redis a password of letters and digits}@redis:6379/0

x-causaltime: &causaltime
  build: .
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  cap_drop: [ALL]
  depends_on:
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *causaltime
  environment:
    <<: *settings
    CAUSALTIME_API_KEYS: ""
  networks: [store]
  # Workers serve no HTTP. The web service's /readyz reports on them.
  healthcheck:
    disable: true
  stop_grace_period: 2m

services:
  web:
    <<: *causaltime
    environment:
      <<: *settings
      CAUSALTIME_API_KEYS: ${CAUSALTIME_API_KEYS:?Give at least one key, as name:secret}
    networks: [default, store]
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
    command: >-
      redis-server --appendonly yes --maxmemory 4gb --maxmemory-policy noeviction --requirepass "${REDIS_PASSWORD}"
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    restart: unless-stopped
    networks: [store]
    volumes:
      - redis:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      retries: 60

networks:
  store:
    internal: true

volumes:
  redis:
