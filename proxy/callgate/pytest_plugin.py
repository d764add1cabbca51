"""The `callgate_proxy` fixture. pytest loads this in every project that has callgate, so it imports nothing of it."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Protocol

import pytest

if TYPE_CHECKING:
    from os import PathLike

    from pluggy import Result

    from callgate.harness.testing import Source, StartedProxy

    class Starter(Protocol):
        """`callgate.start` without the `with`."""

        def __call__(
            self,
            upstream: str,
            policy: Source | None = None,
            scenario: Source | None = None,
            db: str | PathLike[str] | None = None,
        ) -> StartedProxy: ...


_STARTED: pytest.StashKey[list[StartedProxy]] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    # pytest would compile all of a plugin's package anew to rewrite its assertions, which takes seconds.
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("callgate")


@pytest.fixture
def callgate_proxy(request: pytest.FixtureRequest) -> Iterator[Starter]:
    """Starts proxies that stop with the test: `callgate_proxy(upstream, policy=None, scenario=None, db=None)`."""
    from callgate.harness.testing import start

    started: list[StartedProxy] = []
    request.node.stash[_STARTED] = started

    def starter(
        upstream: str,
        policy: Source | None = None,
        scenario: Source | None = None,
        db: str | PathLike[str] | None = None,
    ) -> StartedProxy:
        __tracebackhide__ = True
        proxy = stack.enter_context(start(upstream, policy, scenario, db))
        started.append(proxy)
        return proxy

    with ExitStack() as stack:
        stack.callback(started.clear)  # pytest keeps every test's node to the end
        yield starter


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Result[pytest.TestReport], None]:
    report = (yield).get_result()
    if report.failed and (started := item.stash.get(_STARTED, None)):
        from callgate.harness.testing import conversation_of

        report.sections += [(f"callgate conversation at {one.base_url}", conversation_of(one)) for one in started]
