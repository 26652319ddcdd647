# The provers refuse to start until QPROVER_TOKEN is set. See docs/deployment.md.

x-environment: &environment
  QPROVER_TOKEN: ${QPROVER_TOKEN:-}
  QPROVER_ORACLES: /app/examples/oracles
  QPROVER_NOISE: depolarizing:0.05

x-prover: &prover
  build: {context: ., target: prover}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s

x-replica: &replica
  <<: *prover
  profiles: [postgres]
  environment:
    <<: *environment
    QPROVER_DATABASE: postgresql://qprover:${POSTGRES_PASSWORD:-}@postgres/qprover
  depends_on:
    postgres: {condition: service_healthy}

x-test: &test
  build: {context: ., target: integration-test}

services:
  honest:
    <<: *prover
    environment: *environment
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["honest:/state"]

  dishonest:
    <<: *prover
    environment:
      <<: *environment
      QPROVER_BEHAVIOUR: uniform
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["dishonest:/state"]

  integration-test:
    <<: *test
    environment:
      TEST_PROVER_TOKEN: ${QPROVER_TOKEN:-}
      TEST_HONEST_URLS: http://honest:8000
      TEST_DISHONEST_URL: http://dishonest:8000
    depends_on:
      honest: {condition: service_healthy}
      dishonest: {condition: service_healthy}

  postgres:
    image: postgres:17
    profiles: [postgres]
    environment:
      POSTGRES_USER: qprover
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, qprover]
      interval: 2s
      retries: 30

  replica-a:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  replica-b:
    <<: *replica
    ports: ["127.0.0.1:8003:8000"]

  replica-test:
    <<: *test
    profiles: [postgres]
    environment:
      TEST_PROVER_TOKEN: ${QPROVER_TOKEN:-}
      TEST_HONEST_URLS: http://replica-a:8000 http://replica-b:8000
      TEST_DISHONEST_URL: http://dishonest:8000
    depends_on:
      replica-a: {condition: service_healthy}
      replica-b: {condition: service_healthy}
      dishonest: {condition: service_healthy}

volumes:
  honest:
  dishonest:
  postgres:
