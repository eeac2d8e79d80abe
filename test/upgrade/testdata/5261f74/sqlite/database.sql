PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE oncehook_migrations (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO oncehook_migrations VALUES(1,0,1,'2026-12-30 09:08:22');
INSERT INTO oncehook_migrations VALUES(2,1,1,'2026-12-30 09:08:22');
INSERT INTO oncehook_migrations VALUES(3,2,1,'2026-12-30 09:08:22');
INSERT INTO oncehook_migrations VALUES(4,3,1,'2026-12-30 09:08:22');
INSERT INTO oncehook_migrations VALUES(5,4,1,'2026-12-30 09:08:22');
INSERT INTO oncehook_migrations VALUES(6,5,1,'2026-12-30 09:08:22');
CREATE TABLE revision (
    number INTEGER NOT NULL
) STRICT;
INSERT INTO revision VALUES(23);
CREATE TABLE subscriptions (
    id             TEXT    NOT NULL PRIMARY KEY,
    name           TEXT    NOT NULL UNIQUE,
    consumer_group TEXT    NOT NULL UNIQUE,
    owns_group     INTEGER NOT NULL,
    version        INTEGER NOT NULL,
    stamp          INTEGER NOT NULL, -- the revision of its last change or seek
    revision       INTEGER NOT NULL, -- of the last write to it, its origins or its spans
    settings       TEXT    NOT NULL, -- JSON
    created_at     TEXT    NOT NULL, -- RFC 3339
    updated_at     TEXT    NOT NULL
) STRICT;
INSERT INTO subscriptions VALUES('FG65XORFJ4IZI5KJ2ROLSE2DND','billing','gateway.billing',1,1,6,23,'{"topics":["orders"],"url":"http://webhook.invalid/invoices","start":{"earliest":true},"transactional":true,"isolation":"read_committed","ordering":"key","concurrency":8,"batch":{"max_records":1,"max_bytes":98304,"max_wait_ns":0},"format":"json","encoding":"auto","reply":false,"timeout_ns":3600000000000,"retry":{"max_attempts":20,"initial_backoff_ns":200000000,"max_backoff_ns":30000000000,"statuses":{"404":"unavailable"}},"headers":{"X-Team":"accounts"},"signing":{"secret":"whsec_bWFkZS11cC1zZWNyZXQtZm9yLXRoZS11cGdyYWRlLXRlc3Q="},"dead_letter":{"topic":"gateway.billing.dlq","max_consecutive":20},"filter":"value.n \u003e= 0","rate_limit":5000,"lookups":[{"name":"customer","table":"customers","key":"key","topic":"customers"}],"publish_topics":["invoices"],"sources":["orders"]}','2026-12-30T09:08:22.26Z','2026-12-30T09:08:22.26Z');
INSERT INTO subscriptions VALUES('3AOHOSB7QHLJVNND5DG7QYMCC5','replay','gateway.replay',1,2,16,16,'{"topics":["events"],"url":"http://webhook.invalid/replayed","start":{"earliest":true},"transactional":true,"isolation":"read_committed","ordering":"partition","concurrency":64,"batch":{"max_records":1,"max_bytes":98304,"max_wait_ns":0},"format":"json","encoding":"auto","reply":false,"timeout_ns":30000000000,"retry":{"max_attempts":20,"initial_backoff_ns":200000000,"max_backoff_ns":30000000000},"signing":{"secret":"whsec_g939wUHVFrIwPyaP3zaBliRdlKkvzLFBsEIXlWcyF7I="},"paused":true,"publish_topics":["*"],"sources":["events"]}','2026-12-30T09:08:22.696Z','2026-12-30T09:08:22.772Z');
INSERT INTO subscriptions VALUES('GLUYV7IZZSNSQVEIQ6FYX6TXHG','archive','archivists',0,2,20,21,'{"topics":["clicks"],"url":"http://webhook.invalid/archived","start":{"earliest":true},"transactional":true,"isolation":"read_committed","ordering":"partition","concurrency":64,"batch":{"max_records":10,"max_bytes":98304,"max_wait_ns":0},"format":"json","encoding":"auto","reply":false,"timeout_ns":30000000000,"retry":{"max_attempts":20,"initial_backoff_ns":200000000,"max_backoff_ns":30000000000},"signing":{"secret":"whsec_uIbDoG3FcZvYkVpsqOVwiUTNNN6kLh4vsUlK9WujKJU="},"publish_topics":["*"],"sources":["clicks"]}','2026-12-30T09:08:22.805Z','2026-12-30T09:08:22.862Z');
CREATE TABLE origins (
    subscription_id TEXT    NOT NULL REFERENCES subscriptions (id) ON DELETE CASCADE,
    topic           TEXT    NOT NULL,
    topic_id        TEXT    NOT NULL,
    partition_index INTEGER NOT NULL,
    start_offset    INTEGER NOT NULL,
    epoch           INTEGER NOT NULL, -- rises with each seek
    committed       INTEGER NOT NULL,
    PRIMARY KEY (subscription_id, topic, topic_id, partition_index)
) STRICT, WITHOUT ROWID;
INSERT INTO origins VALUES('3AOHOSB7QHLJVNND5DG7QYMCC5','events','6rxWvqhigqHBd3EK-97COQ',0,3,1,0);
INSERT INTO origins VALUES('FG65XORFJ4IZI5KJ2ROLSE2DND','orders','E0pS87rXzr0pqTEvXXXNZg',0,0,0,1);
INSERT INTO origins VALUES('FG65XORFJ4IZI5KJ2ROLSE2DND','orders','E0pS87rXzr0pqTEvXXXNZg',1,0,0,1);
INSERT INTO origins VALUES('FG65XORFJ4IZI5KJ2ROLSE2DND','orders','E0pS87rXzr0pqTEvXXXNZg',2,0,0,1);
INSERT INTO origins VALUES('GLUYV7IZZSNSQVEIQ6FYX6TXHG','clicks','DtAteaP2AjN30oWpIP-8PQ',0,1,1,1);
CREATE TABLE spans (
    subscription    TEXT    NOT NULL,
    topic           TEXT    NOT NULL,
    topic_id        TEXT    NOT NULL,
    partition_index INTEGER NOT NULL,
    floor_offset    INTEGER NOT NULL,
    end_offset      INTEGER NOT NULL,
    started         INTEGER NOT NULL,
    PRIMARY KEY (subscription, topic, topic_id, partition_index)
) STRICT, WITHOUT ROWID;
INSERT INTO spans VALUES('billing','gateway.billing.dlq','twh98ylocrrsLUXAYIGrgw',0,2,9,1);
CREATE TABLE retired_groups (
    consumer_group TEXT NOT NULL PRIMARY KEY
) STRICT, WITHOUT ROWID;
CREATE TABLE health_probes (
    padding BLOB NOT NULL
) STRICT;
CREATE TABLE nodes (
    id          TEXT    NOT NULL PRIMARY KEY,
    url         TEXT    NOT NULL,
    incarnation TEXT    NOT NULL,
    seen_at     INTEGER NOT NULL
) STRICT;
CREATE TABLE secrets (
    name   TEXT NOT NULL PRIMARY KEY,
    secret BLOB NOT NULL
) STRICT;
INSERT INTO secrets VALUES('peer',X'4db86293fba60d30223b052f902c2a83f87397838f10c735ca079b3c507c0972');
CREATE TABLE api_keys (
    id         TEXT NOT NULL PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    hash       BLOB NOT NULL, -- SHA-256 of the key
    rights     TEXT NOT NULL, -- JSON
    created_at TEXT NOT NULL  -- RFC 3339
) STRICT;
INSERT INTO api_keys VALUES('62M4WU6OY4HXNFPHFH6CBONMUO','auditor',X'21274b067f737f6ffb2a8c6f209efea4a2bdf1ce68dfa05c7ddb3df13ae52d35','{"read":null,"write":["audit"],"manage":null}','2026-12-30T09:08:22.168Z');
CREATE TABLE markers (
    nonce           BLOB    NOT NULL PRIMARY KEY,
    topic           TEXT    NOT NULL,
    topic_id        TEXT    NOT NULL,
    partition_index INTEGER NOT NULL,
    marker_offset   INTEGER NOT NULL,
    key_count       INTEGER NOT NULL,
    committed       INTEGER NOT NULL, -- 0 until it is known; an aborted marker is deleted
    written_at      INTEGER NOT NULL,
    due_at          INTEGER NOT NULL  -- when a sweeper is to ask Kafka about it or, if committed, to delete it
) STRICT, WITHOUT ROWID;
INSERT INTO markers VALUES(X'01a2c6352af7de4101733d92c27c5b01','gateway.oncehook-markers','Ss8-yO2F4Ey5JoeFLH1u4Q',4,0,1,1,1798621702904,1798708102924);
INSERT INTO markers VALUES(X'01a2c6352b08451c1993c382660c6f99','gateway.oncehook-markers','Ss8-yO2F4Ey5JoeFLH1u4Q',4,2,0,1,1798621702924,1798708102927);
INSERT INTO markers VALUES(X'01a2c6352b66f664cfb7d0b18b190f8a','gateway.oncehook-markers','Ss8-yO2F4Ey5JoeFLH1u4Q',4,4,1,0,1798621703018,1798621705018);
INSERT INTO markers VALUES(X'01a2c6352bf1cfdcc3ebe139f2667c6e','gateway.oncehook-markers','Ss8-yO2F4Ey5JoeFLH1u4Q',4,6,0,0,1798621703184,1798621705184);
CREATE TABLE idempotency_keys (
    marker  BLOB NOT NULL,
    digest  BLOB NOT NULL UNIQUE, -- of the API key's name and the idempotency key
    receipt BLOB NOT NULL,
    PRIMARY KEY (marker, digest)
) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_keys VALUES(X'01a2c6352af7de4101733d92c27c5b01',X'5c8909dafa3716c3c99330649138b919',X'01f899695b2c29931e1e9a04852f0b4bc60000');
INSERT INTO idempotency_keys VALUES(X'01a2c6352b66f664cfb7d0b18b190f8a',X'91e1eb0dc4bd0d9735b09d5b4c7031ca',X'01ef1da7ccbdcd0b1fb46ec78075c201e50008');
CREATE TABLE transactions (
    id         TEXT    NOT NULL PRIMARY KEY,
    token_hash BLOB    NOT NULL UNIQUE,
    name       TEXT    NOT NULL,
    owner      TEXT    NOT NULL, -- an API key's id; the row outlives the key
    timeout_ms INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    state      TEXT    NOT NULL,
    reason     TEXT    NOT NULL,
    sealed     INTEGER NOT NULL,
    marker     BLOB,             -- of the commit that may have happened
    records    INTEGER NOT NULL,
    bytes      INTEGER NOT NULL,
    publishes  INTEGER NOT NULL,
    uploads    INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    due_at     INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO transactions VALUES('01a2c6352afc21a1397c5c55f1009e1d',X'b5f0be0493a0210e328ddd163fdd393ffe74f917b6c5131fe0e720886676d905','checkpoint-2','(admin)',86400000,1798621702908,'committed','',1,NULL,1,135,1,0,1798621702928,1799226502928);
INSERT INTO transactions VALUES('01a2c6352b1b24844d8b9820279c8e5e',X'873de6323f855a94c64b619ce720e1f7bc5dfa47dd3aeab0fc956eab8439f2b2','checkpoint-7','(admin)',86400000,1798621702939,'aborted','',0,NULL,1,135,1,0,1798621702949,1799226502949);
INSERT INTO transactions VALUES('01a2c6352b261cd912a5000e79b7b4e2',X'e1946054da180109e09dcae7476736f47f8228b14ac145ef6a0fdde7213e599e','checkpoint-4','(admin)',86400000,1798621702950,'prepared','',1,NULL,1,135,1,0,1798621702964,NULL);
INSERT INTO transactions VALUES('01a2c6352b3652711cfc034c3852c9b0',X'45a0417702c0c7897d12a0d14f925b88b1714431e22cf94dbf666080f0f5b03e','checkpoint-3','(admin)',86400000,1798621702966,'committing','',1,X'01a2c6352bf1cfdcc3ebe139f2667c6e',1,135,1,0,1798621703126,1798621708126);
INSERT INTO transactions VALUES('01a2c6352b4b1a76bce2117bb11e7e16',X'b6aa17952594c23d440ade78ba9a396442381cd2c9004dfc4c2d3db06dc71db2','checkpoint-5','(admin)',86400000,1798621702987,'open','',0,NULL,1,135,1,0,1798621702987,1798708102987);
CREATE TABLE transaction_publishes (
    transaction_id TEXT NOT NULL REFERENCES transactions (id) ON DELETE CASCADE,
    slot           BLOB NOT NULL, -- a digest of its idempotency key, or random
    fingerprint    BLOB,
    first_record   INTEGER,
    records        BLOB,
    PRIMARY KEY (transaction_id, slot)
) STRICT;
INSERT INTO transaction_publishes VALUES('01a2c6352b261cd912a5000e79b7b4e2',X'a1af030231ca2fd20ecf30c5294baf8f',X'1fcab68a0d72f928667f9c0380af1a43',0,X'010a61756469740101010e7b226e223a347d00');
INSERT INTO transaction_publishes VALUES('01a2c6352b3652711cfc034c3852c9b0',X'a1af030231ca2fd20ecf30c5294baf8f',X'0d18969a0efa1b6772e3ae7fb7572155',0,X'010a61756469740101010e7b226e223a337d00');
INSERT INTO transaction_publishes VALUES('01a2c6352b4b1a76bce2117bb11e7e16',X'a1af030231ca2fd20ecf30c5294baf8f',X'9e36313a5845f2eae994c89a3803d1f4',0,X'010a61756469740101010e7b226e223a357d00');
CREATE TABLE table_definitions (
    id                TEXT    NOT NULL PRIMARY KEY,
    name              TEXT    NOT NULL UNIQUE,
    topic             TEXT    NOT NULL,
    row_check         BLOB    NOT NULL, -- CEL, or empty
    dead_letter_topic TEXT    NOT NULL,
    max_bytes         INTEGER NOT NULL,
    version           INTEGER NOT NULL,
    reading           INTEGER NOT NULL, -- the epoch of its origins
    created_at        INTEGER NOT NULL, -- Unix milliseconds
    updated_at        INTEGER NOT NULL,
    stamp             INTEGER NOT NULL, -- the revision of its last change
    revision          INTEGER NOT NULL  -- of the last write to it or its origins
) STRICT;
INSERT INTO table_definitions VALUES('M2KMFCTJHXRZYKR66BSX46AWZE','customers','customers',X'76616c75652e6e203e3d2030','gateway.table.customers.dlq',268435456,1,1798621702188,1798621702188,1798621702188,4,22);
CREATE TABLE table_origins (
    table_id        TEXT    NOT NULL REFERENCES table_definitions (id) ON DELETE CASCADE,
    topic           TEXT    NOT NULL,
    topic_id        TEXT    NOT NULL,
    partition_index INTEGER NOT NULL,
    start_offset    INTEGER NOT NULL,
    epoch           INTEGER NOT NULL,
    committed       INTEGER NOT NULL,
    PRIMARY KEY (table_id, topic, topic_id, partition_index)
) STRICT, WITHOUT ROWID;
INSERT INTO table_origins VALUES('M2KMFCTJHXRZYKR66BSX46AWZE','customers','Otrh7puo3Ke2y8GWzSjadg',0,0,1798621702188,1);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('oncehook_migrations',6);
CREATE VIEW clock (ms) AS SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER);
CREATE INDEX markers_due ON markers (committed, due_at);
CREATE INDEX transactions_due ON transactions (state, due_at);
CREATE INDEX transactions_by_owner ON transactions (owner, state, id);
CREATE INDEX transactions_by_name ON transactions (name, id);
CREATE INDEX transactions_by_marker ON transactions (marker) WHERE marker IS NOT NULL;
COMMIT;
