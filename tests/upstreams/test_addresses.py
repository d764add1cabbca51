import pytest

from callgate.upstreams.addresses import BaseUrl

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
        ("/openai/deployments/d", "/chat/completions", AZURE),
    ],
)
def test_either_sdks_base_url_leads_to_the_providers_route(base, prefix, route, expected):
    joined = BaseUrl(f"https://example.test{base}").target(prefix + route, "", is_anthropic=False)
    assert joined == expected


def test_other_routes_follow_the_sdk_that_asks_or_stay_as_they_are():
    assert (
        BaseUrl("http://example.test/anthropic").target("/v1/models", "", is_anthropic=True) == "/anthropic/v1/models"
    )
    assert BaseUrl("http://example.test:11434").target("/api/tags", "", is_anthropic=False) == "/api/tags"


def test_the_base_urls_query_joins_the_clients_without_repeating_a_key():
    joined = BaseUrl("https://example.test/v1?api-version=2").target("/v1/responses", "api-version=1&a=%2F", False)
    assert joined == "/v1/responses?api-version=2&a=%2F"
