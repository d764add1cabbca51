import pytest
from yarl import URL

from callgate.core.errors import UserError
from callgate.upstreams.addresses import BaseUrl, describe, proxy_for

AZURE = "/openai/deployments/d/chat/completions"


@pytest.mark.parametrize("prefix", ["/v1", ""])
@pytest.mark.parametrize(
    ("base", "route", "expected"),
    [
        ("/v1", "/chat/completions", "/v1/chat/completions"),
        ("/v1/", "/messages", "/v1/messages"),
        ("", "/chat/completions", "/v1/chat/completions"),
        ("", "/messages", "/v1/messages"),
        ("", "/models", "/v1/models"),
        ("/anthropic", "/messages/count_tokens", "/anthropic/v1/messages/count_tokens"),
        ("/v1beta/openai/", "/chat/completions", "/v1beta/openai/chat/completions"),
        ("/api/paas/v4", "/chat/completions", "/api/paas/v4/chat/completions"),
        ("/v1/account/gateway/anthropic", "/messages", "/v1/account/gateway/anthropic/v1/messages"),
        ("/openai/v1", "/responses", "/openai/v1/responses"),
        ("", AZURE, AZURE),
        ("/openai/deployments/d", AZURE, AZURE),
        ("/openai", AZURE, AZURE),
        ("/openai/v1/", AZURE, AZURE),
        ("/openai-eu", AZURE, f"/openai-eu{AZURE}"),
        ("/openai/eu", AZURE, f"/openai/eu{AZURE}"),
        ("/openai-eu/openai/deployments/d", AZURE, f"/openai-eu{AZURE}"),
        ("/", "/models/a%2Fb", "/v1/models/a%2Fb"),
        ("/openai/deployments/d", "/chat/completions", AZURE),
    ],
)
def test_either_sdks_base_url_leads_to_the_providers_route(base, prefix, route, expected):
    joined = BaseUrl(f"https://example.test{base}").join(prefix + route, "", is_anthropic=False)
    assert joined.raw_path_qs == expected


def test_other_routes_follow_the_sdk_that_asks_or_stay_as_they_are():
    assert (
        BaseUrl("http://example.test/anthropic").join("/v1/models", "", is_anthropic=True).path
        == "/anthropic/v1/models"
    )
    assert BaseUrl("http://example.test:11434").join("/api/tags", "", is_anthropic=False).path == "/api/tags"


def test_the_base_urls_query_joins_the_clients_without_repeating_a_key():
    joined = BaseUrl("https://example.test/v1?api-version=2").join("/v1/responses", "api-version=1&a=%2F", False)
    assert joined.raw_path_qs == "/v1/responses?api-version=2&a=%2F"


@pytest.mark.parametrize("prefix", ["/v1", ""])
@pytest.mark.parametrize("base", ["", "/gateway", "/openai"])
@pytest.mark.parametrize("route", ["/chat/completions", "/messages", AZURE])
def test_an_exact_base_url_gains_only_the_route(base, prefix, route):
    assert BaseUrl(f"exact:https://example.test{base}/").join(prefix + route, "", False).path == base + route


def test_an_exact_base_url_is_printed_without_credentials():
    assert describe("exact:https://me:secret@example.test/a?key=secret") == "exact:https://example.test/a"


@pytest.fixture
def variables(monkeypatch):
    def only(**given):
        for kind in ("http", "https", "all", "no"):
            monkeypatch.delenv(f"{kind}_proxy", raising=False)
            monkeypatch.setenv(f"{kind.upper()}_PROXY", given.get(kind, ""))

    return only


@pytest.mark.parametrize(
    ("origin", "exempting", "not_exempting"),
    [
        (
            "https://api.model.test",
            [
                "*",
                "a.test, *",
                "model.test",
                ".model.test",
                "*.model.test",
                "API.model.test:443",
                "https://api.model.test",
            ],
            [
                "",
                ",",
                "odel.test",
                ".api.model.test",
                "model.test:80",
                "http://api.model.test",
                "10.0.0.0/8",
                "[",
                "a:b",
            ],
        ),
        ("http://10.1.2.3:8000", ["10.1.2.3", "10.1.2.3:8000", "10.0.0.0/8"], ["10.1.2.3:80", "10.2.0.0/16", "::1"]),
        ("http://[fd00::1]:8000", ["fd00::1", "[fd00::1]", "[fd00::1]:8000", "fd00::/8"], ["fd00::2", "10.0.0.0/8"]),
    ],
)
def test_no_proxy_exempts_domains_ports_and_networks(variables, origin, exempting, not_exempting):
    for entry in exempting + not_exempting:
        variables(all="proxy.test:3128", no=entry)
        assert proxy_for(URL(origin)) == (None if entry in exempting else URL("http://proxy.test:3128")), entry


def test_a_schemes_own_proxy_wins_and_plain_loopback_needs_none(variables):
    variables(https="http://secure.test", all="http://any.test")
    assert [proxy_for(URL(f"{scheme}://model.test")).host for scheme in ("https", "http")] == [
        "secure.test",
        "any.test",
    ]
    assert proxy_for(URL("http://localhost:11434")) is None


def test_a_socks_proxy_is_named_as_unusable(variables, caplog):
    variables(https="socks5://proxy.test:1080", all="socks5://proxy.test:1080")
    assert (proxy_for(URL("http://model.test")), "ALL_PROXY is not" in caplog.text) == (None, True)
    with pytest.raises(UserError, match="HTTPS_PROXY must be"):
        proxy_for(URL("https://model.test"))
