# A whole mesh: `docker compose up -d --build --wait`. docs/deploy.md explains it.
name: muster

x-muster: &muster
  build: .
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *muster
  restart: unless-stopped
  # Above the 8 s for which a service drains its calls.
  stop_grace_period: 15s

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 3
  start_period: 60s

x-redis-client: &redis-client
  MUSTER_REDIS: redis://redis:6379
  MUSTER_REDIS_PASSWORD_FILE: /var/lib/redis-secret/password

services:
  init:
    <<: *muster
    command:
      - sh
      - /opt/muster/deploy/compose/init.sh
      - --host
      - ${MUSTER_HOST:-localhost}
      - publisher
      - --port
      - ${MUSTER_PORT:-7443}
    environment:
      REDIS_SECRET_DIR: /var/lib/redis-secret
    network_mode: none
    volumes:
      - admin:/var/lib/muster
      - automation:/var/lib/muster/automation
      - context:/var/lib/muster/context
      - file:/var/lib/muster/file
      - job-result:/var/lib/muster/job-result
      - publisher:/var/lib/muster/publisher
      - redis-secret:/var/lib/redis-secret

  redis:
    image: redis:7.2-bookworm
    user: redis
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    command: >-
      redis-server /var/lib/redis-secret/redis.conf
      --bind 0.0.0.0 --port 6379 --dir /data
      --appendonly yes --appendfsync always --maxmemory-policy noeviction
    healthcheck:
      <<: *health
      # redis-cli exits with 0 even when the answer is an error, as it is while Redis loads its data.
      test: REDISCLI_AUTH="$$(cat /var/lib/redis-secret/password)" redis-cli -p 6379 ping | grep -qx PONG
    networks: [store]
    volumes:
      - redis:/data
      - redis-secret:/var/lib/redis-secret:ro
    depends_on:
      init: { condition: service_completed_successfully }

  context:
    <<: *service
    command: muster serve context
    environment:
      <<: *redis-client
      MUSTER_LISTEN: 0.0.0.0:7444
    healthcheck:
      <<: *health
      test: [CMD, muster, health, context]
    networks: [services, store]
    volumes:
      - context:/var/lib/muster/context
      - redis-secret:/var/lib/redis-secret:ro
    depends_on:
      redis: { condition: service_healthy }

  file:
    <<: *service
    command: muster serve file
    environment:
      <<: *redis-client
      MUSTER_LISTEN: 0.0.0.0:7445
      MUSTER_CONTEXT_ADDRESS: context:7444
    healthcheck:
      <<: *health
      test: [CMD, muster, health, file]
    networks: [services, store]
    volumes:
      - file:/var/lib/muster/file
      - redis-secret:/var/lib/redis-secret:ro
    depends_on:
      context: { condition: service_healthy }

  job-result:
    <<: *service
    command: muster serve job-result
    environment:
      <<: *redis-client
      MUSTER_LISTEN: 0.0.0.0:7446
      MUSTER_CONTEXT_ADDRESS: context:7444
      MUSTER_FILE_ADDRESS: file:7445
    healthcheck:
      <<: *health
      test: [CMD, muster, health, job-result]
    networks: [services, store]
    volumes:
      - job-result:/var/lib/muster/job-result
      - redis-secret:/var/lib/redis-secret:ro
    depends_on:
      context: { condition: service_healthy }

  automation:
    <<: *service
    command: muster serve automation
    environment:
      <<: *redis-client
      MUSTER_LISTEN: 0.0.0.0:7447
      MUSTER_CONTEXT_ADDRESS: context:7444
      MUSTER_FILE_ADDRESS: file:7445
      MUSTER_JOB_RESULT_ADDRESS: job-result:7446
      MUSTER_PUBLISHER_ADDRESS: publisher:7443
    healthcheck:
      <<: *health
      test: [CMD, muster, health, automation]
    networks: [services, store, webhooks]
    volumes:
      - automation:/var/lib/muster/automation
      - redis-secret:/var/lib/redis-secret:ro
    depends_on:
      job-result: { condition: service_healthy }

  publisher:
    <<: *service
    command: muster serve publisher
    environment:
      MUSTER_LISTEN: 0.0.0.0:7443
      MUSTER_CONTEXT_ADDRESS: context:7444
      MUSTER_FILE_ADDRESS: file:7445
      MUSTER_JOB_RESULT_ADDRESS: job-result:7446
      MUSTER_AUTOMATION_ADDRESS: automation:7447
      MUSTER_WEB_LISTEN: 0.0.0.0:7440
      MUSTER_WEB_PLAIN_HTTP: "yes"
      MUSTER_WEB_URL: ${MUSTER_WEB_URL:-http://localhost:${MUSTER_WEB_PORT:-7440}}
      MUSTER_WEB_HOST: publisher
    healthcheck:
      <<: *health
      test: [CMD, muster, health, publisher]
    ports:
      - ${MUSTER_BIND:-127.0.0.1}:${MUSTER_PORT:-7443}:7443
      # Plain HTTP, so it stays on the host's loopback whatever MUSTER_BIND says.
      - 127.0.0.1:${MUSTER_WEB_PORT:-7440}:7440
    networks: [public, services]
    volumes:
      - publisher:/var/lib/muster/publisher
    depends_on:
      file: { condition: service_healthy }
      job-result: { condition: service_healthy }

  # Runs at every `up`, so agents that are added later find a token that works.
  admit:
    <<: *muster
    command: sh /opt/muster/deploy/compose/admit.sh
    environment:
      MUSTER_SERVER: publisher:7443
      AGENTS_DIR: /var/lib/muster-agents
      JOIN_FILE: /var/lib/muster-join/token
    networks: [public]
    volumes:
      - admin:/var/lib/muster:ro
      - agents:/var/lib/muster-agents
      - join:/var/lib/muster-join
    depends_on:
      publisher: { condition: service_healthy }

  agent:
    <<: *muster
    restart: unless-stopped
    command: sh /opt/muster/deploy/compose/agent.sh
    # Commands cannot outlive their container, so the agent is told to stop them itself.
    stop_signal: SIGINT
    environment:
      MUSTER_SERVER: publisher:7443
      MUSTER_JOIN_FILE: /var/lib/muster-join/token
      MUSTER_METRICS_LISTEN: 127.0.0.1:9464
      AGENTS_DIR: /var/lib/muster-agents
    healthcheck:
      <<: *health
      test: [CMD, node, /opt/muster/deploy/compose/agent-health.js]
    deploy:
      replicas: 3
    networks: [public]
    volumes:
      - agents:/var/lib/muster-agents
      - join:/var/lib/muster-join:ro
    depends_on:
      admit: { condition: service_completed_successfully }

networks:
  public:
  services: { internal: true }
  store: { internal: true }
  # Notifications go out through this, on which no agent is.
  webhooks:

volumes:
  admin:
  agents:
  automation:
  context:
  file:
  job-result:
  join:
  publisher:
  redis:
  redis-secret:
