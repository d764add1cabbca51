"""Makes a recording many times longer by copying its rows in SQL, which is far quicker than recording them."""

from callgate.recording import migrating, rollups, schema
from callgate.recording.engines.interface import Engine
from callgate.recording.engines.sqlite import Sqlite


def extend(engine: Engine, first_seq: int, size: int, period_s: float) -> None:
    """Repeats the exchanges from `first_seq` on, one period later each time, until there are `size`."""
    [(last_seq, last_call)] = engine.rows("select last_seq, last_call from recording")
    columns, search = _columns(), _words(engine)
    for copy, shift in enumerate(range(last_seq - first_seq + 1, size - first_seq + 1, last_seq - first_seq + 1), 1):
        window = f"seq between {first_seq} and {min(last_seq, size - shift)}"
        changed = {
            "seq": f"seq + {shift}",
            "started_at": f"started_at + {copy * period_s}",
            "conversation_id": f"conversation_id || '-{copy}'",
            "call_id": f"call_id + {copy * last_call}",
        }
        ids = {"exchanges": f"'{copy:03x}' || id", "call_rows": f"id + {copy * last_call}"}
        with engine.writing(wait_s=30):
            for table in schema.EXCHANGE_TABLES:
                values = ", ".join((changed | {"id": ids.get(table, "")}).get(name, name) for name in columns[table])
                engine.rows(f"insert into {table} select {values} from {table} where {window}")
            engine.rows(f"{search.format(shift)} where {window} order by seq")
            engine.rows(
                "update recording set last_seq = (select max(seq) from exchanges), last_call = ?",
                [(copy + 1) * last_call],
            )
    if not isinstance(engine, Sqlite):
        engine.rows("vacuum analyze")  # as autovacuum would have, over a month
    engine.rows("delete from rollups")
    rollups.make_all(engine, wait_s=30)


def _columns() -> dict[str, dict[str, str]]:
    db = migrating.Migrator(migrating.EngineTypes("bigint", "blob", "text", "", "", ()))
    for migration in schema.MIGRATIONS:
        migration(db)
    return db.tables


def _words(engine: Engine) -> str:
    """A statement that indexes exchanges' words again, under a `seq` that is higher by `{}`."""
    if not isinstance(engine, Sqlite):
        return "insert into search select seq + {}, words from search"
    engine.rows("create virtual table temp.entries using fts5vocab(main, search, instance)")
    engine.rows(
        "create temp table words as select doc as seq, group_concat(term, ' ') as words from entries group by 1"
    )
    return "insert into search (rowid, words) select seq + {}, words from temp.words"
