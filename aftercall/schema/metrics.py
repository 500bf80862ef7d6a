"""What /metrics shows, beside the process's own figures."""

from prometheus_client import Counter, Gauge, Histogram

ROWS_STORED = Counter("aftercall_rows_stored", "Spans, log records and reports written.", ["table"])
REQUESTS_REFUSED = Counter("aftercall_requests_refused", "Ingest requests answered with an error.", ["reason"])
INGEST_BYTES_HELD = Gauge("aftercall_ingest_bytes_held", "Bytes of requests that are not stored yet.")
OPEN_CALLS = Gauge("aftercall_open_calls", "Calls that the leader is waiting to assemble.")
CALLS_ASSEMBLED = Counter("aftercall_calls_assembled", "Ended calls rebuilt from their pieces.")
JUDGEMENTS = Counter("aftercall_judgements", "Tries at judging a call, by how they ended.", ["outcome"])
JUDGE_TOKENS = Counter("aftercall_judge_tokens", "Tokens that the judge used.", ["direction"])
JUDGE_SECONDS = Histogram(
    "aftercall_judge_seconds", "Time of one answered judge request.", buckets=(0.5, 1, 2, 4, 8, 15, 30, 60, 120)
)
JUDGING_PAUSED = Gauge("aftercall_judging_paused", "1 while this process leads and its judge is paused.")
DISK_ROOM = Gauge("aftercall_disk_room_bytes", "What senders may still write to the embedded store.")
FAILED_WRITES = Counter("aftercall_failed_writes", "Times that the embedded store found that a write had failed.")
WRITES_UNDONE = Counter("aftercall_writes_undone", "Parts and mutations that were removed after a failed write.")
