# The coordinator with its PostgreSQL and Redis.
# docs/how-to/set-up-a-lab.md shows how to write .env beside this file.
name: farm

services:
  coordinator:
    build: {context: .., dockerfile: docker/Dockerfile, target: coordinator}
    restart: unless-stopped
    init: true
    environment:
      FARM_DATABASE_URL: postgresql://farm:${POSTGRES_PASSWORD:?choose a password}@postgres/farm
      # Workers are told this URL, so it names the machine and not the container.
      FARM_BROKER_URL: redis://:${REDIS_PASSWORD:?choose a password}@${LAB_ADDRESS:?the IP address of this machine}:6379/0
      FARM_PUBLIC_URL: ${FARM_PUBLIC_URL:-}
      # Only the proxy on this machine reaches the port, so its word on a caller's address is taken.
      FORWARDED_ALLOW_IPS: "*"
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["coordinator:/var/lib/farm"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: farm
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, farm]
      interval: 5s
      retries: 12

  # It holds nothing that needs to last, so it has no volume.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?choose a password}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?choose a password}
    ports: ["${LAB_ADDRESS:?the IP address of this machine}:6379:6379"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

volumes:
  coordinator:
  postgres:
