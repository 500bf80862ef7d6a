"""Whatever stops start-up is told in one line."""

import re
import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from pydantic import AliasChoices

from aftercall.schema.errors import CannotStart
from aftercall.schema.settings import Settings, load_settings
from tests.support.server import COMMAND, clean_environment
from tests.support.waiting import until


def complaint(server):
    assert server.spawn().process.wait(60) == 1
    (line,) = server.log().splitlines()
    return line


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr("os.environ", variables := clean_environment())
    return variables


@pytest.mark.parametrize("setting", ["AFTERCALL_HTTP_PORT", "AFTERCALL_GRPC_PORT"])
def test_a_busy_port_is_named(serve, setting):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = complaint(serve(start=False, **{setting: port}))

    assert f"127.0.0.1:{port}" in line
    assert setting in line


def test_start_up_says_where_to_send_data_and_keeps_its_folder_to_itself(serve):
    first = serve(cold=True)

    line = complaint(serve(start=False, AFTERCALL_DATA_DIR=first.env["AFTERCALL_DATA_DIR"]))

    assert "locked by another aftercall" in line
    until(lambda: "OPENAI_API_KEY is not set" in first.log())
    assert first.url in first.log()
    assert first.grpc_address in first.log()


def test_a_bad_setting_stops_the_command_with_one_line(serve):
    assert complaint(serve(start=False, cold=True, AFTERCALL_IDLE_SECONDS="soon")).startswith(
        "aftercall: AFTERCALL_IDLE_SECONDS"
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AFTERCALL_HTTP_PORT", "70000"),
        ("AFTERCALL_SWEEP_SECONDS", "0"),
        ("AFTERCALL_IDLE_SECONDS", "nan"),
        ("AFTERCALL_JUDGE_CONCURRENCY", "0"),
        ("AFTERCALL_JUDGE_DAILY_TOKENS", "-1"),
        ("AFTERCALL_JUDGE_PARAMETERS", "{"),
        ("AFTERCALL_JUDGE_PARAMETERS", "[]"),
        ("AFTERCALL_API_TOKEN", "sécret"),
        ("GOAL_ANALYZER", "sometimes"),
        ("OPENAI_BASE_URL", "localhost:11434"),
        ("LIVEKIT_API_KEY", "without-its-secret"),
    ],
)
def test_a_bad_value_is_named(environment, name, value):
    environment[name] = value

    with pytest.raises(CannotStart, match=name) as caught:
        load_settings()

    assert "sécret" not in str(caught.value)


@pytest.mark.parametrize(
    "given",
    [
        {"AFTERCALL_HOST": "0.0.0.0"},
        {"AFTERCALL_INGEST_TOKEN": "token"},
        {"LIVEKIT_API_KEY": "key", "LIVEKIT_API_SECRET": "secret"},
    ],
    ids=str,
)
def test_any_credential_or_public_address_needs_the_api_token(environment, given):
    environment |= given
    with pytest.raises(CannotStart, match="AFTERCALL_API_TOKEN is required"):
        load_settings()

    environment["AFTERCALL_API_TOKEN"] = "api"
    assert load_settings().api_token


def test_the_judges_own_model_setting_outranks_openais_and_a_flag_outranks_both(environment):
    assert load_settings().judge_model == "gpt-6-luna"
    environment |= {"OPENAI_MODEL": "general", "JUDGE_LLM_MODEL": "", "AFTERCALL_HTTP_PORT": "1"}
    assert load_settings().judge_model == "general"
    environment["JUDGE_LLM_MODEL"] = "judge"
    assert (load_settings().judge_model, load_settings(http_port=2).http_port) == ("judge", 2)


def test_it_tells_its_release():
    assert subprocess.check_output([COMMAND, "--version"], text=True) == f"aftercall {version('aftercall')}\n"


def test_every_setting_is_documented():
    names = set()
    for name, field in Settings.model_fields.items():
        alias = field.validation_alias or f"AFTERCALL_{name.upper()}"
        names.update(alias.choices if isinstance(alias, AliasChoices) else [alias])

    page = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text()

    assert names - set(re.findall(r"[A-Z][A-Z_]+", page)) == set()


def test_the_server_does_not_load_what_it_leaves_out():
    started = """
import sys
from aftercall.cli import local

async def main(settings):
    import aftercall.wiring.process
    print([name for name in ("pandas", "rich") if sys.modules.get(name)])

local.run(main)
"""
    done = subprocess.run([sys.executable, "-c", started], env=clean_environment(), capture_output=True, text=True)

    assert done.stdout == "[]\n", done.stderr
