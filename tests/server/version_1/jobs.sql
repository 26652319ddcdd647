BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('ebf855d5-fc66-4363-886e-9f3bd33ca02e','1',1798893439000,1798893439000,'qprover');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
CREATE TABLE qprover_jobs (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	"key" TEXT, 
	request_hash TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	backend TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	shots BIGINT NOT NULL, 
	billed_shots BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	detail TEXT, 
	cancel_requested BOOLEAN NOT NULL, 
	remote_id TEXT, 
	reply_size BIGINT, 
	created_at DOUBLE NOT NULL, 
	claimed_at DOUBLE, 
	finished_at DOUBLE, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "qprover_jobs" VALUES('23259da9950f4c5faaec009c2c79434a','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','946f2cd09497fe38b85dd814d6063a70d280fae6a8a22fd63acb91d7b870e4c3','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','c1b3f7269c2bbb70','exact','samples',64,0,'done',NULL,0,NULL,377,1.79889343977158498765e+09,NULL,1.79889343988543653485e+09);
INSERT INTO "qprover_jobs" VALUES('a611611844234fbfbbe613085d48db1f','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','90ab6ed0a0da8a6b4d4dd3f854ca9b39c223fa9eb58691eda6476010146271c0','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','c1b3f7269c2bbb70','exact','samples',64,0,'running',NULL,0,NULL,NULL,1.79889343995219349865e+09,NULL,NULL);
INSERT INTO "qprover_jobs" VALUES('b21ea6342b524d79b5d53d0ded832b30','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','f21238df440688d36048cb63626e8bdac8e6a9d945bd7c9b44a445ec70b22772','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','c1b3f7269c2bbb70','exact','samples',64,0,'queued',NULL,0,NULL,NULL,1.79889344100124549865e+09,NULL,NULL);
INSERT INTO "qprover_jobs" VALUES('179f5814760f412e91c5b91c4809bd65','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','6f7169e6fe91f4cc8152eafc5fbee61c07d3437b4cf8a0691db7261a201aff60','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','c1b3f7269c2bbb70','exact','samples',64,0,'queued',NULL,0,NULL,NULL,1.79889344204999613759e+09,NULL,NULL);
INSERT INTO "qprover_jobs" VALUES('be15b3da956a4289a7cb6d4e99781ddd','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','363a0ef9a2ae291e3840b64089caf1024b10b1a73bb6c48e447d86436a76f3b8','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','16adf90986a82666','ibm_guadalupe','samples',64,64,'done',NULL,0,'job-0',339,1.79889345638552594188e+09,1.79889345910545039178e+09,1.79889345937256407738e+09);
INSERT INTO "qprover_jobs" VALUES('d978b942564b4444a3bbe8cfff10af0f','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','381ea5435409cbc9ef7bc9bd759dc21392a404b03615252e7f10abfc72eb0cb1','36220a8ebd67cf3092f8491954fd7a7f64e91f0e002f799c074d7167189467b2','16adf90986a82666','ibm_guadalupe','classifications',600,1160,'running','remote job job-1: IBM reports the job as queued',0,'job-1',NULL,1.79889346038968372344e+09,1.7988934615515182018e+09,NULL);
INSERT INTO "qprover_jobs" VALUES('f751b6c8b81d4fe7afe423483a4dd5ac','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','c44b9e0924c467ff39502cf98298a7e6328ebdcfaabe6ac854121ce986778778','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','16adf90986a82666','ibm_guadalupe','samples',64,64,'running',NULL,0,NULL,NULL,1.79889346172108912464e+09,1.79889346314561748502e+09,NULL);
INSERT INTO "qprover_jobs" VALUES('c250ebc400094446abe7fd15417d241a','d8504e969aebc919d0cc9ace2f60a0a71418db7f08ecfa6ce4f092026787bc95','4987684270bb2be71783b3eb717aeb1bc871b61fc3a311e97cba56d3fe86b1dc','7e7a08a936590181faa1b724ee87e3ac9b8eaf1d57d376c8a1f32e24fc18f424','16adf90986a82666','ibm_guadalupe','samples',64,64,'running',NULL,0,NULL,NULL,1.79889346319768619539e+09,NULL,NULL);
CREATE TABLE qprover_ledger (
	shots BIGINT NOT NULL
);
INSERT INTO "qprover_ledger" VALUES(1352);
CREATE TABLE qprover_replies (
	job_id TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (job_id, position)
);
INSERT INTO "qprover_replies" VALUES('23259da9950f4c5faaec009c2c79434a',0,X'7B22666F726D61745F76657273696F6E223A20312C20226A6F625F6964223A20223233323539646139393530663463356661616563303039633263373934333461222C20226261636B656E64223A20226578616374222C20226E6F697365223A20226E6F6E65222C202273696D756C61746564223A20747275652C202272656D6F74655F6A6F625F6964223A206E756C6C2C202275736167655F7365636F6E6473223A206E756C6C2C20226E6F7465223A20226E6F2063697263756974207761732072756E3A207468652073686F7473207765726520647261776E2066726F6D20697473206B6E6F776E20646973747269627574696F6E222C20226E756D5F62697473223A20352C202273686F7473223A2036342C202264617461223A202247787341477873624777416247774141414273624777414141427341477873414142736241414162477873414142736247774162414141624142734147774162414141414141416247774141414141624778734141413D3D227D');
INSERT INTO "qprover_replies" VALUES('be15b3da956a4289a7cb6d4e99781ddd',0,X'7B22666F726D61745F76657273696F6E223A20312C20226A6F625F6964223A20226265313562336461393536613432383961376362366434653939373831646464222C20226261636B656E64223A202269626D5F67756164616C757065222C20226E6F697365223A2022646576696365222C202273696D756C61746564223A2066616C73652C202272656D6F74655F6A6F625F6964223A20226A6F622D30222C202275736167655F7365636F6E6473223A20322E303136343232313135353535353535372C20226E6F7465223A206E756C6C2C20226E756D5F62697473223A20352C202273686F7473223A2036342C202264617461223A202247787362414273624142736247774141477741624141416247774162477873624777416247787362414273414777414141427341414273414777414141427341477873414777414141414141477741414141416247773D3D227D');
CREATE TABLE qprover_requests (
	job_id TEXT NOT NULL, 
	request TEXT NOT NULL, 
	PRIMARY KEY (job_id)
);
INSERT INTO "qprover_requests" VALUES('a611611844234fbfbbe613085d48db1f','{"seed": 1857627418046359769, "shots": 64, "target": {"n": 4, "forms": [[0, 1, 3]], "table": "01"}}');
INSERT INTO "qprover_requests" VALUES('b21ea6342b524d79b5d53d0ded832b30','{"seed": 4865901246824312029, "shots": 64, "target": {"n": 4, "forms": [[0, 1, 3]], "table": "01"}}');
INSERT INTO "qprover_requests" VALUES('179f5814760f412e91c5b91c4809bd65','{"seed": 1264650091531452704, "shots": 64, "target": {"n": 4, "forms": [[0, 1, 3]], "table": "01"}}');
INSERT INTO "qprover_requests" VALUES('d978b942564b4444a3bbe8cfff10af0f','{"seed": 2922792812583277614, "shots": 300, "model": "OPENQASM 2.0; include \"qelib1.inc\"; qreg q[2]; creg c[2]; measure q -> c;", "inputs": [[0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]], "angle_range": [0.0, 1.0]}');
INSERT INTO "qprover_requests" VALUES('f751b6c8b81d4fe7afe423483a4dd5ac','{"seed": 5966886909583392968, "shots": 64, "target": {"n": 4, "forms": [[0, 1, 3]], "table": "01"}}');
INSERT INTO "qprover_requests" VALUES('c250ebc400094446abe7fd15417d241a','{"seed": 2473460453979705983, "shots": 64, "target": {"n": 4, "forms": [[0, 1, 3]], "table": "01"}}');
CREATE TABLE qprover_version (
	version INTEGER NOT NULL
);
INSERT INTO "qprover_version" VALUES(1);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('7EF0C4E7975985E4CF472AE3CFAC914D','c1b3f7269c2bbb70',NULL,2,NULL,NULL,1,0,0.1,1798893439000,1798893439336,'qprover',NULL,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('98E6AF63D2D8F4B5E97EA765EE7E493C','16adf90986a82666',NULL,NULL,NULL,NULL,1,0,0.1,1798893455000,1798893455940,'qprover',NULL,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('23259da9950f4c5faaec009c2c79434a','{"namedArgs":{},"positionalArgs":["23259da9950f4c5faaec009c2c79434a"]}',1798893439000);
INSERT INTO "workflow_input" VALUES('a611611844234fbfbbe613085d48db1f','{"namedArgs":{},"positionalArgs":["a611611844234fbfbbe613085d48db1f"]}',1798893439000);
INSERT INTO "workflow_input" VALUES('b21ea6342b524d79b5d53d0ded832b30','{"namedArgs":{},"positionalArgs":["b21ea6342b524d79b5d53d0ded832b30"]}',1798893441000);
INSERT INTO "workflow_input" VALUES('179f5814760f412e91c5b91c4809bd65','{"namedArgs":{},"positionalArgs":["179f5814760f412e91c5b91c4809bd65"]}',1798893442000);
INSERT INTO "workflow_input" VALUES('be15b3da956a4289a7cb6d4e99781ddd','{"namedArgs":{},"positionalArgs":["be15b3da956a4289a7cb6d4e99781ddd"]}',1798893456000);
INSERT INTO "workflow_input" VALUES('d978b942564b4444a3bbe8cfff10af0f','{"namedArgs":{},"positionalArgs":["d978b942564b4444a3bbe8cfff10af0f"]}',1798893460000);
INSERT INTO "workflow_input" VALUES('f751b6c8b81d4fe7afe423483a4dd5ac','{"namedArgs":{},"positionalArgs":["f751b6c8b81d4fe7afe423483a4dd5ac"]}',1798893461000);
INSERT INTO "workflow_input" VALUES('c250ebc400094446abe7fd15417d241a','{"namedArgs":{},"positionalArgs":["c250ebc400094446abe7fd15417d241a"]}',1798893463000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('23259da9950f4c5faaec009c2c79434a','null',NULL,1798893439000);
INSERT INTO "workflow_output" VALUES('be15b3da956a4289a7cb6d4e99781ddd','null',NULL,1798893459000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('23259da9950f4c5faaec009c2c79434a','SUCCESS','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-d707153e',1798893439000,1798893439000,'1',NULL,NULL,NULL,1,'c1b3f7269c2bbb70',NULL,NULL,NULL,1798893439000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798893439000,'null',NULL,NULL,0,'qprover','97ebe1fc-caf9-4dfd-b885-9bbfe69f34ed',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('a611611844234fbfbbe613085d48db1f','ENQUEUED','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-d707153e',1798893439000,1798893456000,'1',NULL,NULL,NULL,0,'c1b3f7269c2bbb70',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'qprover','32657176-44d0-47f6-84d1-4eab0b143d37',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('b21ea6342b524d79b5d53d0ded832b30','ENQUEUED','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-d707153e',1798893441000,1798893456000,'1',NULL,NULL,NULL,0,'c1b3f7269c2bbb70',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'qprover','30e2a1fd-7294-47b1-b9f6-98c19eef571a',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('179f5814760f412e91c5b91c4809bd65','ENQUEUED','run_job',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798893442000,1798893442000,'1',NULL,NULL,NULL,0,'c1b3f7269c2bbb70',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'qprover','1bc3a78e-6d99-4425-af4d-dde6d3e0b46e',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('be15b3da956a4289a7cb6d4e99781ddd','SUCCESS','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-c8067e70',1798893456000,1798893459000,'1',NULL,NULL,NULL,1,'16adf90986a82666',NULL,NULL,NULL,1798893456000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798893459000,'null',NULL,NULL,0,'qprover','c28d31f6-3ca7-4ff1-aba2-ac2a3abdfed8',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('d978b942564b4444a3bbe8cfff10af0f','PENDING','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-c8067e70',1798893460000,1798893460000,'1',NULL,NULL,NULL,1,'16adf90986a82666',NULL,NULL,NULL,1798893460000,NULL,0,NULL,NULL,'ca8de538-d12b-4de0-b8be-5fa70e3c2673',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'qprover','1442ac83-7ce5-4564-9c0f-fffd439a05f1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('f751b6c8b81d4fe7afe423483a4dd5ac','PENDING','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-c8067e70',1798893461000,1798893461000,'1',NULL,NULL,NULL,1,'16adf90986a82666',NULL,NULL,NULL,1798893461000,NULL,0,NULL,NULL,'80e5714e-9df3-4071-9667-1715152bc32e',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'qprover','6f33e37e-7269-45e6-b81a-dac1326cfd69',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('c250ebc400094446abe7fd15417d241a','PENDING','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'vm-c8067e70',1798893463000,1798893463000,'1',NULL,NULL,NULL,1,'16adf90986a82666',NULL,NULL,NULL,1798893463000,NULL,0,NULL,NULL,'07ae9cf6-102b-467e-a317-937fa17e0365',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'qprover','c23dac89-11ad-41a0-90f8-99d084394764',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX qprover_jobs_by_state ON qprover_jobs (state, finished_at);
CREATE INDEX qprover_jobs_by_owner ON qprover_jobs (owner, created_at);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
