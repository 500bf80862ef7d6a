-- A revoked row outranks the one that it replaces, whatever any clock says.
CREATE TABLE IF NOT EXISTS tokens (
    id String,
    digest String,
    name String,
    role LowCardinality(String),
    account_id Nullable(String),
    created_at DateTime64(3, 'UTC'),
    created_by String,
    expires_at Nullable(DateTime64(3, 'UTC')),
    revoked_at Nullable(DateTime64(3, 'UTC')),
    revoked UInt8 DEFAULT revoked_at IS NOT NULL
) ENGINE = ReplacingMergeTree(revoked) ORDER BY id SETTINGS $durable;
