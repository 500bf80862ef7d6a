"""What is checked with no browser: the queries, the vendored files and the routes."""

import hashlib
import re

import pytest
from graphql import parse, validate

from aftercall.dashboard import STATIC
from aftercall.graphql.schema import schema

SOURCES = {path: path.read_text() for path in sorted(STATIC.rglob("*.js")) if "vendor" not in path.parts}
DOCUMENTS = [document for text in SOURCES.values() for document in re.findall(r"gql`(.*?)`", text, re.DOTALL)]
NAMED = {re.match(r"\w+ \w+", document)[0]: document for document in DOCUMENTS}
OPERATIONS = [name for name in NAMED if not name.startswith("fragment")]


def with_fragments(name):
    names = [name]
    for known in names:
        spread = {f"fragment {found}" for found in re.findall(r"\.\.\.(\w+)", NAMED[known])}
        names.extend(spread - set(names))
    return names


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_fits_the_schema(name):
    document = "\n".join(NAMED[part] for part in with_fragments(name))

    assert validate(schema._schema, parse(document)) == []


def test_no_document_escapes_that_check():
    written = [
        found for text in SOURCES.values() for found in re.findall(r"[`\"']\s*(?:query|mutation) ?\w* ?[({]", text)
    ]

    assert len(NAMED) == len(DOCUMENTS), "two documents share a name"
    assert len(written) == len(OPERATIONS) > 0
    assert {part for name in OPERATIONS for part in with_fragments(name)} == set(NAMED)


def test_no_module_turns_text_into_markup():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", re.IGNORECASE)

    assert [path.name for path, text in SOURCES.items() if sinks.search(text)] == []


def test_vendored_files_match_their_checksums_and_have_licences():
    vendor = STATIC / "vendor"
    listed = {name: digest for digest, name in map(str.split, (vendor / "SHA256SUMS").read_text().splitlines())}
    files = [path for path in vendor.glob("*/**/*") if path.is_file()]

    assert {
        path.relative_to(vendor).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    } == listed
    assert all(f"{name.partition('/')[0]}/LICENSE" in listed for name in listed)


def test_every_view_has_an_address_that_the_server_answers(server):
    patterns = re.findall(r'^  \["(.*?)", \w+\],$', SOURCES[STATIC / "app.js"], re.MULTILINE)

    assert len(patterns) > 20
    for pattern in patterns:
        response = server.http("/" + re.sub(r":\w+", "a%2Fb%0A%7Bc%7D", pattern))
        assert (response.status, response.headers.get_content_type()) == (200, "text/html"), pattern
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(
    "path", ["/api/agents", "/v1/nothing", "/graphql/x", "/agentsx", "/static/nothing.js", "/static/..%2F__init__.py"]
)
def test_other_paths_are_not_pages(server, path):
    assert server.http(path).status == 404


def test_a_file_is_sent_again_only_when_it_has_changed(server):
    first = server.http("/static/app.js")

    assert (first.headers.get_content_type(), first.headers["Cache-Control"]) == ("text/javascript", "no-cache")
    assert server.http("/static/app.js", headers={"If-None-Match": first.headers["ETag"]}).status == 304
