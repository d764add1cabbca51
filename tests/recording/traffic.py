"""Clients that keep a real proxy busy, and remember what it released to them."""

import http.client
import json
import threading
import time

from callgate.recording.store import open_store
from tests.support import wire

POLICY = {"tools": {"transfer": {"sensitive": True}}}


def model(received):
    """Calls the sensitive tool when asked to pay, and a harmless one otherwise."""
    return wire.reply("chat", wire.TRANSFER if b"Pay" in received.body else wire.WEATHER)


def ask(proxy, prompt="Weather?"):
    return proxy.send("/v1/chat/completions", wire.request("chat", prompt=prompt))


def pay(proxy):
    return ask(proxy, "Pay them.")


def exchange_id(answer):
    return answer.headers["x-callgate-exchange"]


def recorded_ids(database):
    with open_store(str(database)) as store:
        return {one for (one,) in store.rows("select id from exchanges")}


def released_calls(database):
    with open_store(str(database)) as store:
        return {
            one for (one,) in store.rows("select tool_call_id from calls where sensitive = 1 and verdict = 'allowed'")
        }


class Load:
    """One client a proxy, each until it is told to stop or its proxy is gone."""

    def __init__(self, *proxies, paying_every=5):
        self.answered = []  # the time and the exchange's id
        self.released = []  # the ids of sensitive calls
        self._paying_every = paying_every
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(proxy,)) for proxy in proxies]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _run(self, proxy):
        number = 0
        while not self._stop.wait(0.005):
            number += 1
            paying = self._paying_every and number % self._paying_every == 0
            try:
                answer = pay(proxy) if paying else ask(proxy)
            except (OSError, http.client.HTTPException):
                return
            self.answered.append((time.monotonic(), exchange_id(answer)))
            if paying and answer.status == 200:
                self.released.append(json.loads(answer.body)["choices"][0]["message"]["tool_calls"][0]["id"])
