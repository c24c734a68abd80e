# Two replicas that share PostgreSQL and a folder of dataset bodies. Put a load balancer before ports 8001 and 8002.
x-replica: &replica
  build:
    context: .
    args: { REQUIREMENTS: extras }
  environment:
    PARTITA_STORE: postgresql://partita@postgres/partita
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
    PARTITA_BODIES: /bodies
    PARTITA_API_KEY: ${PARTITA_API_KEY:?choose the key that all replicas accept}
  volumes: [bodies:/bodies]
  depends_on:
    postgres: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s # longer than PARTITA_DRAIN_SECONDS

services:
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]
  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: partita
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, partita]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  bodies:
  database:
