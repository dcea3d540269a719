import logging

import pytest
from django.test import RequestFactory

from postern.runtime.logs import Formatter


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("GET https://api.telegram.org/bot1:KEY/getMe failed", "GET https://api.telegram.org failed"),
        ("to redis://:p@ss@cache:6379/0", "to redis://cache:6379"),
        ("url='http://[::1]:80?key=KEY' and x", "url='http://[::1]:80' and x"),
        ("https://example.com/it's/KEY", "https://example.com"),
        ("https://example.com?to=editor@KEY", "https://example.com"),
    ],
)
def test_an_address_is_logged_as_its_host(text, shown):
    assert Formatter().format(logging.makeLogRecord({"msg": text})) == shown


def test_a_failed_request_is_logged_without_its_path():
    request = RequestFactory().get("/invitation/KEY?code=KEY")
    record = {"msg": "Error: %s", "args": (request.path,), "request": request, "status_code": 500}

    assert Formatter().format(logging.makeLogRecord(record)) == "500 for GET /"
