# Kafka, the gateway and an example webhook app, for one developer's machine. See docs/deployment.md.
name: oncehook

# The gateway listens beyond its container's loopback, so it needs a key. This default is no secret.
x-admin-key: &admin-key ${GATEWAY_ADMIN_KEY:-local-example-key}

services:
  kafka:
    image: apache/kafka:4.4.0
    ports:
      - 127.0.0.1:9092:9092
    environment:
      CLUSTER_ID: b25jZWhvb2stY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://:9093,CONTAINERS://:9094
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,CONTAINERS:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # Kafka's defaults ask for three brokers. With one, no offset or transaction could be stored.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9094"]
      interval: 2s
      start_period: 60s

  gateway:
    build:
      context: .
      target: gateway
    ports:
      - 127.0.0.1:8080:8080
    environment:
      GATEWAY_BROKERS: kafka:9094
      GATEWAY_ADMIN_KEY: *admin-key
      GATEWAY_ADVERTISE_URL: http://gateway:8080
      # The default holds the host name, which changes with each new container.
      GATEWAY_NODE_ID: gateway-1
    volumes:
      - gateway:/data
    read_only: true
    stop_grace_period: 30s # longer than the gateway takes to drain
    depends_on:
      kafka:
        condition: service_healthy

  orders:
    build:
      context: .
      target: example
    environment:
      LISTEN: 0.0.0.0:3000
      WEBHOOK_URL: http://orders:3000/orders
      GATEWAY_URL: http://gateway:8080
      GATEWAY_KEY: *admin-key
    read_only: true
    restart: on-failure
    depends_on:
      gateway:
        condition: service_healthy

volumes:
  kafka:
  gateway:
