"""The tables of both engines, as the migrations that build them.

Each change to the tables is a function of its own at the end of `MIGRATIONS`; a released one never changes.
Rows are joined by the integer `seq`, which rises in the order of commits and is never used twice. Flags are 0 or 1,
and times are Unix seconds. Indexes are few because each costs every exchange, while a scan of a million narrow rows
takes a fraction of a second.
"""

from callgate.recording.migrating import Migration, Migrator


def _first_tables(db: Migrator) -> None:
    """`documents` holds each exchange's `StoredExchange`, and `pieces` the segments of its requests."""
    db.create_table(
        "recording",
        "version bigint not null",
        "last_seq bigint not null default 0",
        "last_call bigint not null default 0",
        "last_piece bigint not null default 0",
        "generation bigint not null default 0",
        "unswept bigint not null default 0",
        "pruned_at double precision not null default 0",
        "secret text",
    )
    db.run("insert into recording (version) values (0)")
    db.create_table(
        "exchanges",
        f"seq {db.types.key}",
        f"conversation_id {db.types.name} not null",
        "turn bigint not null",
        f"id {db.types.name} not null unique",
        "started_at double precision not null",
        "run text",
        "dialect text",
        "model text not null",
        "status bigint not null",
        "duration_ms double precision not null",
        "overhead_ms double precision not null",
        "streamed bigint not null",
        "unchecked bigint not null",
        "method text not null",
        "path text not null",
        "policy_id text not null",
        "policy_name text not null",
        "mode text not null",
        "kept text not null",
        "blame text",
        "error_code text",
        "error_message text",
    )
    db.run("create index exchanges_by_conversation on exchanges (conversation_id)")
    db.create_table(
        "attempt_rows",
        "seq bigint not null",
        "number bigint not null",
        "status bigint",
        "duration_ms double precision not null",
        "first_token_ms double precision",
        "input_tokens bigint not null",
        "output_tokens bigint not null",
        "reasoning_tokens bigint not null",
        "injected bigint not null",
        "error_code text",
        key="seq, number",
    )
    db.create_table(
        "call_rows",
        f"id {db.types.key}",
        "seq bigint not null",
        "attempt bigint not null",
        "tool text not null",
        "verdict text not null",
        "kind text not null",
        "sensitive bigint not null",
        "injected bigint not null",
        "tool_call_id text not null",
        "arguments text",
        "repaired_arguments text",
    )
    db.run("create index call_rows_by_seq on call_rows (seq)")
    db.create_table(
        "finding_rows",
        "seq bigint not null",
        "position bigint not null",
        "call_id bigint",
        "attempt bigint not null",
        "tool text",
        "code text not null",
        "path text not null",
        "rule text not null",
        "enforced bigint not null",
        "injected bigint not null",
        "value text not null",
        "message text not null",
        key="seq, position",
    )
    db.create_table(
        "result_rows",
        "seq bigint not null",
        "position bigint not null",
        "tool text not null",
        "tool_call_id text not null",
        "failed bigint not null",
        "injected bigint not null",
        key="seq, position",
    )
    db.create_table(
        "fault_rows",
        "seq bigint not null",
        "position bigint not null",
        "scenario text not null",
        "kind text not null",
        "detail text not null",
        "outcome text",
        "reason text",
        "evidence text",
        key="seq, position",
    )
    db.create_table(
        "trials",
        "run text not null",
        f"conversation_id {db.types.name} not null",
        "suite text not null",
        "case_id text not null",
        "level bigint not null",
        "number bigint not null",
        "language text not null",
        "model text not null",
        "temperature double precision",
        "guard bigint not null",
        "passed bigint",
        "reason text not null",
        "recorded_at double precision not null",
        key="run, conversation_id, suite, case_id, number",
    )
    db.create_table(
        "documents", f"seq {db.types.key}", f"requests {db.types.bytes} not null", f"data {db.types.bytes} not null"
    )
    db.create_table("pieces", f"id {db.types.key}", f"digest {db.types.bytes}", f"data {db.types.bytes} not null")
    db.run("create unique index pieces_by_digest on pieces (digest) where digest is not null")
    db.create_table("links", "link bigint not null", "seq bigint not null", key="link, seq")
    for statement in db.types.search_index:
        db.run(statement)
    db.create_view("attempts", "attempt_rows")
    db.create_view("calls", "call_rows")
    db.create_view("findings", "finding_rows")
    db.create_view("results", "result_rows")
    db.create_view("faults", "fault_rows")


def _approvals(db: Migrator) -> None:
    """`approvals` is public. The other two hold an approval's working state, and their rows go when it has ended."""
    db.create_table(
        "approvals",
        f"id {db.types.name} primary key",
        "whom text not null",
        f"exchange_id {db.types.name} not null",
        "agent text not null",
        "status text not null",
        "tool text not null",
        "arguments text",
        "calls text not null",
        "last_words text not null",
        "asked_at double precision not null",
        "expires_at double precision not null",
        "answered_at double precision",
        "answered_by text not null",
        "answer_reason text not null",
        f"collected_by {db.types.name}",
    )
    db.run("create index approvals_by_exchange on approvals (exchange_id)")
    db.run("create index approvals_by_collector on approvals (collected_by) where collected_by is not null")
    db.run("create index approvals_pending on approvals (expires_at) where status = 'pending'")
    db.create_table(
        "approval_holds",
        f"id {db.types.name} primary key",
        "retry_key text not null",
        "body_bytes bigint not null",
        "size_bytes bigint not null",
        "is_counted bigint not null",
        "question text",
        f"reply {db.types.bytes} not null",
    )
    db.run("create index approval_holds_by_key on approval_holds (retry_key)")
    db.create_table(
        "approval_waiters",
        f"id {db.types.name} not null",
        "exchange_id text not null",
        "arrived_at double precision not null",
        key="id, exchange_id",
    )


def _reviews(db: Migrator) -> None:
    db.create_table(
        "review_rows",
        "seq bigint not null",
        "position bigint not null",
        "attempt bigint not null",
        "tool text not null",
        "tool_call_id text not null",
        "rule text not null",
        "model text not null",
        "outcome text not null",
        "reason text not null",
        "duration_ms double precision not null",
        "input_tokens bigint not null",
        "output_tokens bigint not null",
        "reasoning_tokens bigint not null",
        key="seq, position",
    )
    db.create_view("reviews", "review_rows")


def _agents(db: Migrator) -> None:
    db.add_column("exchanges", "agent text not null", "''")


def _traces(db: Migrator) -> None:
    db.add_column("exchanges", "trace_id text")


def _costs(db: Migrator) -> None:
    """Null is unknown, as all of these are in older rows."""
    for column in ("cost_usd", "reask_cost_usd", "review_cost_usd"):
        db.add_column("exchanges", f"{column} double precision")
    db.add_column("attempt_rows", "served_model text")
    for column in ("cached", "cache_write", "compaction_input", "compaction_output"):
        db.add_column("attempt_rows", f"{column}_tokens bigint")
    db.add_column("attempt_rows", "cost_usd double precision")
    db.add_column("review_rows", "cached_tokens bigint")
    db.add_column("review_rows", "cost_usd double precision")


def _end_users(db: Migrator) -> None:
    """`user_alias_rows` holds a request's further ids for its end user, if its fields differ."""
    db.add_column("exchanges", "end_user text")
    db.run("create index exchanges_by_end_user on exchanges (end_user) where end_user is not null")
    db.create_table(
        "user_alias_rows", "seq bigint not null", "position bigint not null", "end_user text", key="seq, position"
    )
    db.run("create index user_alias_rows_by_end_user on user_alias_rows (end_user)")


def _versions(db: Migrator) -> None:
    db.create_table("fingerprint_rows", f"seq {db.types.key}", f"prompt {db.types.bytes}", f"tools {db.types.bytes}")
    db.create_table("policies", "id text primary key", "content text not null")


def _rollups(db: Migrator) -> None:
    """A cache, which writers fill in their own time. It quotes invented values, so it goes with its exchanges."""
    db.create_table(
        "rollups",
        "block bigint not null",
        "part text not null",
        "definition text not null",
        f"data {db.types.bytes} not null",
    )
    db.run("create unique index rollups_by_block on rollups (block, part)")


# A recording's format is the number of these that it has had.
MIGRATIONS: list[Migration] = [
    _first_tables,
    _approvals,
    _reviews,
    _agents,
    _traces,
    _costs,
    _end_users,
    _versions,
    _rollups,
]

# The tables whose rows belong to one exchange and go with it.
EXCHANGE_TABLES = (
    "exchanges",
    "attempt_rows",
    "call_rows",
    "finding_rows",
    "result_rows",
    "fault_rows",
    "review_rows",
    "user_alias_rows",
    "fingerprint_rows",
    "documents",
)
