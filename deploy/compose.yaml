# The secrets come from .env in this folder. See docs/deploy.md.
name: spamloop

x-spamloop: &spamloop
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  # Requests under way get 25 s, and then a retraining 20 s.
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    db: { condition: service_healthy }
  volumes:
    - ../config.toml:/var/lib/spamloop/config.toml:ro
  environment:
    SPAMLOOP_DB: postgresql://spamloop@db/spamloop
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    SPAMLOOP_SUBMIT_TOKEN: ${SPAMLOOP_SUBMIT_TOKEN:?set it in deploy/.env}
    SPAMLOOP_REVIEW_TOKEN: ${SPAMLOOP_REVIEW_TOKEN:?set it in deploy/.env}
    SPAMLOOP_TWILIO_TOKEN: ${SPAMLOOP_TWILIO_TOKEN:-}
    SPAMLOOP_SMPP_PASSWORD: ${SPAMLOOP_SMPP_PASSWORD:-}

services:
  serve:
    <<: *spamloop
    ports: ["127.0.0.1:8000:8000"]

  smpp:
    <<: *spamloop
    profiles: [smpp]
    command: [smpp, --listen, "0.0.0.0:2775"]
    ports: ["127.0.0.1:2775:2775"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 2775))"]
      start_period: 120s

  db:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: spamloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the image sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=spamloop]
      interval: 5s
      start_period: 60s

volumes:
  data:
