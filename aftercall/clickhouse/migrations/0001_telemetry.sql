-- What clients sent. Partitions follow arrival, so no client's clock can scatter an insert. Keys start with the call,
-- and granules are small, so that assembly reads little but its own calls. It also skips the parts that are older than
-- they are, so of two copies of a piece the later must be the one kept.

CREATE TABLE IF NOT EXISTS otel_traces (
    Timestamp DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    TraceId String CODEC(ZSTD(1)),
    SpanId String CODEC(ZSTD(1)),
    ParentSpanId String CODEC(ZSTD(1)),
    TraceState String,
    SpanName LowCardinality(String),
    SpanKind LowCardinality(String),
    ServiceName LowCardinality(String),
    ResourceAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    ScopeName String,
    ScopeVersion String,
    SpanAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    Duration UInt64,
    StatusCode LowCardinality(String),
    StatusMessage String,
    `Events.Timestamp` Array(DateTime64(9, 'UTC')),
    `Events.Name` Array(LowCardinality(String)),
    `Events.Attributes` Array(Map(LowCardinality(String), String)) CODEC(ZSTD(1)),
    `Links.TraceId` Array(String),
    `Links.SpanId` Array(String),
    `Links.TraceState` Array(String),
    `Links.Attributes` Array(Map(LowCardinality(String), String)),
    SessionId String CODEC(ZSTD(1)),
    ReceivedAt DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    INDEX by_trace TraceId TYPE bloom_filter(0.001) GRANULARITY 16,
    INDEX by_time Timestamp TYPE minmax GRANULARITY 16
) ENGINE = ReplacingMergeTree(ReceivedAt) PARTITION BY toDate(ReceivedAt)
PRIMARY KEY (SessionId, TraceId) ORDER BY (SessionId, TraceId, SpanId)
SETTINGS index_granularity = 512, index_granularity_bytes = 2097152, $stream;

-- A record has no id, and two equal ones can both be real. Its place in its request tells them apart.
-- `Use` is a `LogUse`. It leads the key, since assembly has no use for most records.
CREATE TABLE IF NOT EXISTS otel_logs (
    Timestamp DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    TraceId String,
    SpanId String,
    TraceFlags UInt8,
    SeverityText LowCardinality(String),
    SeverityNumber UInt8,
    ServiceName LowCardinality(String),
    Body String CODEC(ZSTD(1)),
    ResourceSchemaUrl LowCardinality(String),
    ResourceAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    ScopeSchemaUrl LowCardinality(String),
    ScopeName String,
    ScopeVersion LowCardinality(String),
    ScopeAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    LogAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    EventName String,
    SessionId String CODEC(ZSTD(1)),
    ReceivedAt DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    Position UInt32,
    Use UInt8,
    Digest UInt64 MATERIALIZED cityHash64(SpanId, ScopeName, EventName, Body, mapValues(LogAttributes), mapValues(ResourceAttributes)),
    INDEX by_trace TraceId TYPE bloom_filter(0.001) GRANULARITY 16,
    INDEX by_time Timestamp TYPE minmax GRANULARITY 16
) ENGINE = ReplacingMergeTree(ReceivedAt) PARTITION BY toDate(ReceivedAt)
PRIMARY KEY (Use, SessionId, TraceId) ORDER BY (Use, SessionId, TraceId, Timestamp, Position, Digest)
SETTINGS index_granularity = 1024, index_granularity_bytes = 2097152, $stream;

CREATE TABLE IF NOT EXISTS reports (
    session_id String,
    kind LowCardinality(String),
    body String CODEC(ZSTD(1)),
    received_at DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    digest UInt64 MATERIALIZED cityHash64(body)
) ENGINE = ReplacingMergeTree(received_at) PARTITION BY toDate(received_at)
PRIMARY KEY session_id ORDER BY (session_id, digest)
SETTINGS index_granularity = 128, index_granularity_bytes = 2097152, $stream;

-- One row a commit, naming the calls and traces that it touched. The leader retires each row that it has read.
CREATE TABLE IF NOT EXISTS commits (
    id String,
    received_at DateTime64(3, 'UTC'),
    marks Array(Tuple(
        session_id String, trace_id String, rank UInt8, is_model Bool, ends_call Bool,
        start_ns Int64, end_ns Int64, size UInt64
    )),
    retired UInt8 DEFAULT 0,
    version UInt8 MATERIALIZED retired
) ENGINE = ReplacingMergeTree(version, retired) ORDER BY id
SETTINGS index_granularity = 16, $queue;

-- Where a call's pieces are. `trace_id` is empty for pieces that have no trace. Sizes are estimates, for batching.
CREATE TABLE IF NOT EXISTS session_traces (
    session_id String,
    trace_id String,
    first_received_at SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    last_received_at SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    size SimpleAggregateFunction(sum, UInt64)
) ENGINE = AggregatingMergeTree PRIMARY KEY session_id ORDER BY (session_id, trace_id)
SETTINGS index_granularity = 512, min_compress_block_size = 16384, $durable;

-- Which calls a trace's pieces name. `session_id` is empty for those that name none.
CREATE TABLE IF NOT EXISTS trace_claims (
    trace_id String,
    session_id String,
    rank SimpleAggregateFunction(min, UInt8),
    is_model SimpleAggregateFunction(max, Bool),
    start_ns SimpleAggregateFunction(min, Int64),
    end_ns SimpleAggregateFunction(max, Int64),
    first_received_at SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    last_received_at SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    size SimpleAggregateFunction(sum, UInt64)
) ENGINE = AggregatingMergeTree PRIMARY KEY trace_id ORDER BY (trace_id, session_id)
SETTINGS index_granularity = 512, min_compress_block_size = 16384, $durable;

-- Grafana narrows a look-up by trace id with this.
CREATE VIEW IF NOT EXISTS otel_traces_trace_id_ts AS
SELECT trace_id AS TraceId, fromUnixTimestamp64Nano(min(start_ns), 'UTC') AS Start, fromUnixTimestamp64Nano(max(end_ns), 'UTC') AS End
FROM trace_claims GROUP BY trace_id;
