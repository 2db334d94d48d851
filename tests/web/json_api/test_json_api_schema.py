"""Requests made up from the OpenAPI description, against a real manager. EXAMPLES=1000 makes a longer run."""

import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from revoir.home.user import User
from revoir.web.json_api.routes import ENDPOINTS
from revoir.web.server import Manager
from tests.web.json_api.test_json_api import URL, record_some

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
# They would be sent to addresses that are made up.
FETCHING = {"save", "pictures", "rules/add", "rules/check", "rules/accept", "rules/same", "rules/remove"}
FETCHING |= {"rules/discover", "rules/fix", "rules/watch"}
TRIED = [each for each in ENDPOINTS if each.verb == "GET" or each.path not in FETCHING]
REAL = {"format": ".warc", "wrapper": "p"}
REAL |= {"url": URL, "page": URL, "visit": URL, "q": "tide", "pages": [URL], "address": URL, "target": "a.test"}
EXAMPLES = int(os.environ.get("EXAMPLES", 5))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("fuzzed") / "home")
    record_some(user)
    with Manager(user, port=0) as manager:
        headers = {"Authorization": f"Bearer {user.token()}"}
        address = f"http://127.0.0.1:{manager.port}/api/v1/openapi.json"
        yield schemathesis.openapi.from_url(address, headers=headers), headers


def test_the_description_is_valid_and_all_that_may_fetch_is_left_out(served):
    served[0].validate()
    assert {each.path for each in ENDPOINTS if (each.allows or each.subject) and each.verb == "POST"} == FETCHING


@pytest.mark.parametrize(("verb", "path"), [(each.verb, each.path) for each in TRIED])
def test_no_request_breaks_a_route_or_its_description(served, verb, path):
    schema, headers = served
    operation = schema[f"/api/v1/{path}"][verb]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(
        st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode), st.booleans()
    )
    def ask(case, is_made_up):
        if not is_made_up and isinstance(sent := case.body if verb == "POST" else case.query, dict):
            sent.update({name: REAL[name] for name in sent.keys() & REAL})
        assert case.call_and_validate(headers=headers, checks=CHECKS, timeout=120).status_code < 500

    ask()
