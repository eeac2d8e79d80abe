-- +goose Up
-- One row: the Kafka cluster that every stored offset belongs to. It is empty until the gateway has asked Kafka.
CREATE TABLE kafka_cluster (
    id TEXT NOT NULL
);
INSERT INTO kafka_cluster (id) VALUES ('');

-- +goose Down
DROP TABLE kafka_cluster;
