# A throwaway Solace software broker, for topicbridge doctor and e2e/target.
# This file is untested: see docs/solace-assumptions.md.
services:
  solace:
    image: solace/solace-pubsub-standard:latest
    shm_size: 1g
    ulimits:
      core: -1
      nofile:
        soft: 2448
        hard: 1048576
    environment:
      username_admin_globalaccesslevel: admin
      username_admin_password: admin
      system_scaling_maxconnectioncount: "100"
    ports:
      - "127.0.0.1:5673:5672" # AMQP 1.0 of VPN "default"; RabbitMQ usually has 5672
      - "127.0.0.1:8080:8080" # SEMP
    healthcheck:
      test: ["CMD", "curl", "-fs", "http://127.0.0.1:5550/health-check/guaranteed-active"]
      interval: 5s
      retries: 60
