# Two replicas of each service behind haproxy, on a Redis and an S3 that you run. docs/production.md explains it.
#
#   docker compose -f docker-compose.yml -f deploy/compose/scale.yml up -d --build --wait

x-replicated: &replicated
  deploy:
    replicas: ${MUSTER_REPLICAS:-2}

x-stores: &stores
  MUSTER_REDIS: ${MUSTER_REDIS:?set MUSTER_REDIS to the URL of your Redis, with its password}
  MUSTER_REDIS_PASSWORD_FILE: ""
  MUSTER_REDIS_REPLICAS: ${MUSTER_REDIS_REPLICAS:-}
  MUSTER_REDIS_CA_FILE: ${MUSTER_REDIS_CA_FILE:+/etc/muster/redis-ca.pem}

x-redis-ca: &redis-ca
  type: bind
  source: ${MUSTER_REDIS_CA_FILE:-/dev/null}
  target: /etc/muster/redis-ca.pem
  read_only: true

services:
  redis:
    profiles: [unused]

  balancer:
    build: { context: ., target: balancer }
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports:
      - ${MUSTER_BIND:-127.0.0.1}:${MUSTER_PORT:-7443}:7443
      # Plain HTTP, so it stays on the host's loopback whatever MUSTER_BIND says.
      - 127.0.0.1:${MUSTER_WEB_PORT:-7440}:7440
    networks: [public, services]

  context:
    <<: *replicated
    environment: *stores
    volumes: [*redis-ca]
    depends_on: !override
      init: { condition: service_completed_successfully }

  file:
    <<: *replicated
    environment:
      <<: *stores
      MUSTER_CONTEXT_ADDRESS: balancer:7444
      MUSTER_S3: ${MUSTER_S3:?set MUSTER_S3 to s3://BUCKET/PREFIX}
      AWS_REGION:
      AWS_ENDPOINT_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
    volumes: [*redis-ca]
    depends_on: [balancer]

  job-result:
    <<: *replicated
    environment:
      <<: *stores
      MUSTER_CONTEXT_ADDRESS: balancer:7444
      MUSTER_FILE_ADDRESS: balancer:7445
    volumes: [*redis-ca]
    depends_on: [balancer]

  automation:
    <<: *replicated
    environment:
      <<: *stores
      MUSTER_CONTEXT_ADDRESS: balancer:7444
      MUSTER_FILE_ADDRESS: balancer:7445
      MUSTER_JOB_RESULT_ADDRESS: balancer:7446
      MUSTER_PUBLISHER_ADDRESS: balancer:7443
    volumes: [*redis-ca]
    depends_on: [balancer]

  publisher:
    <<: *replicated
    environment:
      MUSTER_CONTEXT_ADDRESS: balancer:7444
      MUSTER_FILE_ADDRESS: balancer:7445
      MUSTER_JOB_RESULT_ADDRESS: balancer:7446
      MUSTER_AUTOMATION_ADDRESS: balancer:7447
      MUSTER_WEB_HOST: balancer
    ports: !reset []

  admit:
    environment:
      MUSTER_SERVER: balancer:7443

  agent:
    environment:
      MUSTER_SERVER: balancer:7443

networks:
  # The services that keep state must reach outside.
  store: { internal: false }
