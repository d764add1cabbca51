"""The two sides of an approval in a test: a client that waits, and an operator who reads and answers."""

import itertools
from contextlib import closing

from callgate.recording import queries
from callgate.recording.store import open_store
from tests.support import sdks, wire
from tests.support.proxy import Answer, eventually

SMALL = {"id": "small", "require": "args.amount <= 200", "otherwise": "ask_operator", "message": "It is above 200."}
POLICY = {"tools": {"transfer": {"rules": [SMALL]}}}
LARGE = ("transfer", {"amount": 450})
_numbers = itertools.count(1)


def fresh(dialect="chat", stream=False, **fields):
    """A request that is no retry of any other."""
    return wire.request(dialect, stream, **{"prompt": f"Please pay invoice {next(_numbers)}.", **fields})


class Client:
    """A request that has been sent, and whose reply may take a while."""

    def __init__(self, proxy, request, dialect="chat", headers=None):
        self.dialect, self.stream = dialect, bool(request.get("stream"))
        self.connection = proxy.open(wire.PATHS[dialect], request, headers)
        self._answer = None

    @property
    def answer(self):
        if not self._answer:
            self.read_rest(self.connection.getresponse())
        return self._answer

    def read_rest(self, response, start=b""):
        with closing(self.connection):
            self._answer = Answer(response.status, response.headers, start + response.read())

    @property
    def calls(self):
        """As the official SDK reads them."""
        assert self.answer.status == 200, self.answer.body
        return sdks.calls_in(sdks.final(self.dialect, self.answer.body, self.stream))

    @property
    def error(self):
        assert self.answer.status == 422, self.answer.body
        return self.answer.json()["error"]

    def leave(self):
        self.connection.close()


class Desk:
    """An operator at a recording."""

    def __init__(self, db):
        self.db = str(db)

    def _listed(self):
        with open_store(self.db) as store:
            return queries.list_approvals(store, real=True)

    @property
    def pending(self):
        return self._listed()[0]

    @property
    def ended(self):
        return self._listed()[1]

    def rows(self, sql, *params):
        with open_store(self.db) as store:
            return store.rows(sql, params)

    def waiting(self, clients=1):
        """The one pending approval, once exactly this many clients are listed as waiting for it."""
        [approval] = eventually(lambda: self.pending)
        sql = "select count(*) from approval_waiters where id = ?"
        eventually(lambda: self.rows(sql, approval.id) == [(clients,)])
        return approval

    def answer(self, approval, status="approved", **given):
        with open_store(self.db, write=True) as store:
            assert store.answer(approval.id, status, **given)[1]

    def verdicts(self, client):
        """Of the calls of a client's exchange, once it is on record as it ended."""
        exchange_id = client.answer.headers["x-callgate-exchange"]
        eventually(lambda: self.rows("select 1 from exchanges where id = ? and status <> 202", exchange_id))
        return [one for (one,) in self.rows("select verdict from calls where exchange_id = ? order by id", exchange_id)]
