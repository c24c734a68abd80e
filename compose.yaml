# One server with SQLite. Without PARTITA_API_KEY it makes a key: docker compose exec partita cat /data/api_key
services:
  partita:
    build: .
    ports: ["127.0.0.1:8000:8000"]
    environment:
      PARTITA_API_KEY: ${PARTITA_API_KEY:-}
    volumes: [data:/data]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 30s # longer than PARTITA_DRAIN_SECONDS

volumes:
  data:
