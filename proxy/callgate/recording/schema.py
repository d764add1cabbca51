"""The tables, for both engines. Migrations are append-only: one that has been released never changes.

Rows are joined by the integer `seq`, which rises in the order of commits and is never used twice. The views
add `exchange_id` for people. Flags are 0 or 1, and times are Unix seconds. Indexes are few because each costs
every exchange, while a scan of a million narrow rows takes a fraction of a second.
"""

from callgate.core.errors import UserError

# An engine fills in {key} (an integer primary key), {bytes}, {name} (text that sorts by code point),
# {clustered} (rows kept in the order of their primary key) and {search}.
_FIRST = """
create table recording (
    version bigint not null,
    last_seq bigint not null default 0,
    last_call bigint not null default 0,
    last_piece bigint not null default 0,
    generation bigint not null default 0,
    unswept bigint not null default 0,
    pruned_at double precision not null default 0,
    secret text
);
insert into recording (version) values (0);

create table exchanges (
    seq {key},
    conversation_id {name} not null,
    turn bigint not null,
    id {name} not null unique,
    started_at double precision not null,
    run text,
    dialect text,
    model text not null,
    status bigint not null,
    duration_ms double precision not null,
    overhead_ms double precision not null,
    streamed bigint not null,
    unchecked bigint not null,
    method text not null,
    path text not null,
    policy_id text not null,
    policy_name text not null,
    mode text not null,
    kept text not null,
    blame text,
    error_code text,
    error_message text
);
create index exchanges_by_conversation on exchanges (conversation_id);

create table attempt_rows (
    seq bigint not null,
    number bigint not null,
    status bigint,
    duration_ms double precision not null,
    first_token_ms double precision,
    input_tokens bigint not null,
    output_tokens bigint not null,
    reasoning_tokens bigint not null,
    injected bigint not null,
    error_code text,
    primary key (seq, number)
) {clustered};

create table call_rows (
    id {key},
    seq bigint not null,
    attempt bigint not null,
    tool text not null,
    verdict text not null,
    kind text not null,
    sensitive bigint not null,
    injected bigint not null,
    tool_call_id text not null,
    arguments text,
    repaired_arguments text
);
create index call_rows_by_seq on call_rows (seq);

create table finding_rows (
    seq bigint not null,
    position bigint not null,
    call_id bigint,
    attempt bigint not null,
    tool text,
    code text not null,
    path text not null,
    rule text not null,
    enforced bigint not null,
    injected bigint not null,
    value text not null,
    message text not null,
    primary key (seq, position)
) {clustered};

create table result_rows (
    seq bigint not null,
    position bigint not null,
    tool text not null,
    tool_call_id text not null,
    failed bigint not null,
    injected bigint not null,
    primary key (seq, position)
) {clustered};

create table fault_rows (
    seq bigint not null,
    position bigint not null,
    scenario text not null,
    kind text not null,
    detail text not null,
    outcome text,
    reason text,
    evidence text,
    primary key (seq, position)
) {clustered};

create table trials (
    run text not null,
    conversation_id {name} not null,
    suite text not null,
    case_id text not null,
    level bigint not null,
    number bigint not null,
    language text not null,
    model text not null,
    temperature double precision,
    guard bigint not null,
    passed bigint,
    reason text not null,
    recorded_at double precision not null,
    primary key (run, conversation_id, suite, case_id, number)
) {clustered};

create table documents (seq {key}, requests {bytes} not null, data {bytes} not null);
create table pieces (id {key}, digest {bytes}, data {bytes} not null);
create unique index pieces_by_digest on pieces (digest) where digest is not null;
create table links (link bigint not null, seq bigint not null, primary key (link, seq)) {clustered};
{search};

create view attempts as select e.id as exchange_id, r.* from attempt_rows r join exchanges e on e.seq = r.seq;
create view calls as select e.id as exchange_id, r.* from call_rows r join exchanges e on e.seq = r.seq;
create view findings as select e.id as exchange_id, r.* from finding_rows r join exchanges e on e.seq = r.seq;
create view results as select e.id as exchange_id, r.* from result_rows r join exchanges e on e.seq = r.seq;
create view faults as select e.id as exchange_id, r.* from fault_rows r join exchanges e on e.seq = r.seq
"""

MIGRATIONS = (_FIRST,)
VERSION = len(MIGRATIONS)

# The tables whose rows belong to one exchange and go with it.
EXCHANGE_TABLES = ("exchanges", "attempt_rows", "call_rows", "finding_rows", "result_rows", "fault_rows", "documents")


def statements(version: int, words: dict[str, str]) -> list[str]:
    """What takes a database from the version before to this one, in an engine's own words."""
    return [*MIGRATIONS[version - 1].format_map(words).split(";"), f"update recording set version = {version}"]


def check_version(label: str, version: int, *, may_migrate: bool) -> None:
    if version > VERSION:
        raise UserError(
            f"{label}: written by a newer callgate (format {version}; this one reads up to {VERSION}); upgrade callgate"
        )
    if version == 0 and not may_migrate:
        raise UserError(f"{label}: holds no callgate recording; `callgate serve` makes one")
    if version < VERSION and not may_migrate:
        raise UserError(f"{label}: is in the older format {version}; run `callgate serve` on it once to upgrade it")
