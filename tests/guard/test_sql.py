import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callgate.core.errors import UserError
from callgate.core.schemas import Budget
from callgate.guard import sql

READER = {"dialect": "postgres", "tables": ["orders", "products", "reports.*"]}
WRITER = {**READER, "statements": ["insert", "update", "delete"]}


@pytest.fixture
def broken(guard):
    """The rules that a query breaks."""

    def rules(query, limits=READER, **more):
        policy = {"tools": {"run_sql": {"sql": {**limits, **more}}}}
        (ruling,) = guard.judge(policy, ("run_sql", {"query": query}), schemas={"run_sql": None}).rulings
        assert {finding.code for finding in ruling.findings} <= {"sql_not_allowed"}
        assert ruling.verdict == ("blocked" if ruling.findings else "allowed")
        return " ".join(sorted({finding.rule for finding in ruling.findings}))

    return rules


@pytest.mark.parametrize(
    ("query", "rules"),
    [
        ("SELECT * FROM Orders o JOIN products p ON p.id = o.pid", ""),
        ("SELECT extract(month FROM at), now(), age(at) FROM \"orders\" WHERE note = 'drop; me'; -- delete", ""),
        ("(SELECT 1) UNION SELECT n FROM reports.daily, generate_series(1, 3) n", ""),
        ("SELECT * FROM orders o FOR UPDATE OF o", ""),
        ("WITH a AS (SELECT 1), b AS (SELECT * FROM a) SELECT * FROM b WHERE x IN (SELECT x FROM A)", ""),
        ("WITH RECURSIVE t AS (SELECT 1 n UNION ALL SELECT n + 1 FROM t) SELECT * FROM t", ""),
        ("WITH RECURSIVE users AS (SELECT * FROM users) SELECT * FROM users", "tables"),
        ("WITH users AS (SELECT * FROM users) SELECT * FROM users", "tables"),
        ("WITH a AS (SELECT * FROM users), users AS (SELECT 1) SELECT * FROM a", "tables"),
        ("SELECT * FROM (WITH users AS (SELECT 1) SELECT * FROM users) a, users", "tables"),
        ("WITH users AS (SELECT 1) SELECT * FROM public.users", "tables"),
        ("SELECT * FROM users AS orders", "tables"),
        ("SELECT (SELECT max(id) FROM users) FROM orders", "tables"),
        ("SELECT * FROM orders WHERE id IN (TABLE users)", "tables"),
        ("SELECT * FROM billing.orders", "tables"),
        ("SELECT * FROM reports.secret.daily", "tables"),
        ('SELECT * FROM "Orders"', "tables"),
        ('SELECT * FROM "reports.daily"', "tables"),
        ("SELECT 1; DROP TABLE orders", "statements"),
        ("SELECT 'a\\'; DROP TABLE orders; --'", "statements"),
        ("WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone", "statements"),
        ("SELECT * INTO reports.copy FROM orders", "statements"),
        ("COPY orders TO '/tmp/orders'", "statements"),
        ("EXPLAIN SELECT 1", "statements"),
        ("SELECT pg_sleep(9)", "functions"),
        ("SELECT * FROM dblink('a', 'b') t", "functions"),
        ("SELECT other.count(*), other.now() FROM orders", "functions"),
        ("SELECT * FROM other.generate_series(1, 2)", "functions"),
        ("CALL tidy()", "unreadable"),
        ("DO $$ BEGIN DELETE FROM orders; END $$", "unreadable"),
        ("SELECT 'open", "unreadable"),
        ("show me the orders", "statements"),
        ("orders", "unreadable"),
        (" ", "unreadable"),
        (["SELECT 1", "TRUNCATE orders"], "statements"),
    ],
)
def test_a_reader_may_only_select_from_its_tables(broken, query, rules):
    assert broken(query) == rules


@pytest.mark.parametrize(
    ("query", "rules"),
    [
        ("UPDATE orders SET total = 0 WHERE id IN (SELECT id FROM products)", ""),
        ("INSERT INTO orders SELECT * FROM products ON CONFLICT (id) DO UPDATE SET total = 1", ""),
        ("WITH old AS (SELECT 1 id) DELETE FROM orders USING old WHERE orders.id = old.id", ""),
        ("UPDATE orders SET total = (SELECT 1 FROM products WHERE id = 1)", "every-row"),
        ("DELETE FROM orders -- WHERE id = 1", "every-row"),
        ("DELETE FROM orders WHERE 1 = 1", "every-row"),
        ("WITH users AS (SELECT 1) DELETE FROM users WHERE id = 1", "tables"),
        ("DELETE FROM orders USING users WHERE users.id = 1", "tables"),
        ("MERGE INTO orders USING products ON true WHEN MATCHED THEN DELETE", "statements"),
    ],
)
def test_a_writer_must_narrow_what_it_changes(broken, query, rules):
    assert broken(query, WRITER) == rules


@pytest.mark.parametrize(
    ("dialect", "query", "rules"),
    [
        ("mysql", "SELECT /*+ MAX_EXECUTION_TIME(9) */ now() FROM dual", ""),
        ("mysql", "DELETE o FROM `orders` o WHERE id = 1", ""),
        ("mysql", "SELECT 1 /*! , (SELECT id FROM users) */", "unreadable"),
        ("mysql", "SELECT * FROM orders INTO OUTFILE '/tmp/x'", "unreadable"),
        ("mysql", "SHOW COLUMNS FROM users", "statements tables"),
        ("mysql", "INSERT INTO orders VALUES (1) ON DUPLICATE KEY UPDATE id = 2", "statements"),
        ("tsql", "SELECT TOP 1 * FROM [Orders] WITH (NOLOCK)", ""),
        ("tsql", "SELECT 1 DELETE FROM orders", "unreadable"),
        ("tsql", "SELECT * FROM orders EXEC('DROP TABLE orders')", "unreadable"),
        ("sqlite", "WITH t AS (SELECT 1 n UNION SELECT n FROM t) SELECT datetime('now') FROM t", ""),
        ("sqlite", "SELECT 1 WHERE 2 IN users", "tables"),
        ("sqlite", "INSERT OR REPLACE INTO orders VALUES (1)", "statements"),
        ("duckdb", "SELECT * FROM read_csv('/etc/passwd')", "functions"),
        ("duckdb", "FROM 'users.csv'", "tables"),
        ("snowflake", 'SELECT * FROM "ORDERS"', ""),
        ("snowflake", "SELECT * FROM TABLE('users')", "functions"),
        ("snowflake", "SELECT * FROM IDENTIFIER($name)", "functions"),
        ("bigquery", "SELECT * FROM `reports.daily` d, d.items", ""),
        ("spark", "INSERT OVERWRITE orders SELECT 1", "statements"),
    ],
)
def test_each_dialect_is_read_as_its_database_reads_it(broken, dialect, query, rules):
    assert broken(query, dialect=dialect, statements=["select", "insert", "delete"]) == rules


@pytest.mark.parametrize(
    ("query", "rules"),
    [
        ("SELECT '#1', '$5', 'C:\\x' FROM anything -- it's fine", ""),
        ("SELECT 1 /* /* */ ; DROP TABLE orders; -- */", "unreadable"),
        ("SELECT 'a\\'' ; DROP TABLE orders; -- '", "unreadable"),
        ("SELECT $$ '$$; DROP TABLE orders; --'", "unreadable"),
        ("SELECT 1--1; DROP TABLE orders", "unreadable"),
        ("DELETE FROM orders WHERE id = 1", "statements"),
    ],
)
def test_with_no_settings_only_a_select_that_every_database_reads_alike_passes(broken, query, rules):
    assert broken(query, {}) == rules


def test_explain_is_judged_with_what_it_explains(broken):
    assert broken("EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1 FROM orders", statements=["select", "explain"]) == ""
    assert broken("EXPLAIN ANALYZE DELETE FROM users", statements=["select", "explain"]) == "statements tables"


def test_listed_functions_pass(broken):
    assert broken("SELECT ST_Foo(a), util.Price(b) FROM orders", functions=["st_*", "UTIL.price"]) == ""


def test_bulk_passes_and_hides_nothing(broken):
    rows = ", ".join(f"({n}, 'name', NULL)" for n in range(6000))
    ids = ", ".join(map(str, range(20_000)))
    assert broken(f"INSERT INTO orders VALUES {rows}", WRITER) == ""
    assert broken(f"SELECT 1 FROM orders WHERE id IN ({ids}, (SELECT 1 FROM users), 2)") == "tables"


@pytest.mark.parametrize("query", ["SELECT " + "date(" * 25 + "1" + ")" * 25, "SELECT " + "(" * 5000, "a " * 300_000])
def test_what_would_take_too_long_is_refused(broken, query):
    assert broken(query) == "unreadable"


def test_otherwise_covers_a_query_that_cannot_be_read(guard):
    policy = {"tools": {"look_up": {"sql": {"argument": "job.text"}, "otherwise": "ask_user"}}}
    assert guard.rule(policy, "look_up", {"job": {"text": "SELECT 1"}}) == "allowed"
    assert guard.rule(policy, "look_up", {"job": {"text": "SELEKT ("}}) == "asked sql_not_allowed"
    assert guard.rule(policy, "look_up", {"query": "SELECT 1"}) == "asked sql_not_allowed"


@pytest.mark.parametrize(
    ("line", "hint"), [("dialect: postgresql", "postgres"), ("statements: [selct]", "select"), ("argument: /q", "path")]
)
def test_a_slip_in_the_policy_names_its_line(guard, line, hint):
    with pytest.raises(UserError, match=f"policy.yaml:4: .*{hint}"):
        guard.policy(f"tools:\n  run_sql:\n    sql:\n      {line}\n")


def test_the_parser_is_imported_only_for_a_policy_that_uses_it():
    code = (
        "import sys, callgate.guard.judge, callgate.guard.loading as l; l.load_policy('payments'); print(*sys.modules)"
    )
    assert "sqlglot" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


KEYWORDS = "SELECT FROM WHERE WITH RECURSIVE AS UNION JOIN ON IN INTO TABLE VALUES DELETE UPDATE SET INSERT EXPLAIN"
OTHERS = "SHOW USE CREATE ALTER MERGE USING orders a.b f date 1 'x' \"q\" `b` ( ( ) ) , ; . * = [ ] -- /* */ $$ @ \\ \n"
WORDS = f"{KEYWORDS} {OTHERS}".split(" ")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=14), st.sampled_from(["", "postgres", "mysql", "tsql", "duckdb"]))
def test_no_text_crashes_the_reader_or_hides_the_statement_before_it(words, dialect):
    try:
        query = sql.read("DROP TABLE users; " + " ".join(words), dialect, Budget())
    except sql.UnreadableQueryError:
        return
    assert "drop" in query.statements
    assert "users" in map(str, query.tables)
