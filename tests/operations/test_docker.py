"""What can be checked of docker/ with no Docker engine."""

import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import yaml

from aftercall.schema.settings import Settings
from tests.operations.grafana import DASHBOARDS, DOCKER

COMPOSE = (DOCKER / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
(SOURCE,) = yaml.safe_load((DOCKER / "grafana/provisioning/datasources/aftercall.yaml").read_text())["datasources"]


def make_env(folder):
    folder.mkdir(exist_ok=True)
    return subprocess.run([shutil.copy(DOCKER / "make-env.sh", folder)], capture_output=True).returncode


def secrets_in(folder):
    return dict(re.findall(r"^(\w+)=(.+)$", (folder / ".env").read_text(), re.MULTILINE))


def test_every_secret_is_required_random_and_written_once(tmp_path):
    assert make_env(tmp_path / "one") == make_env(tmp_path / "other") == 0
    one, other = secrets_in(tmp_path / "one"), secrets_in(tmp_path / "other")
    used = re.findall(r"\$\{(\w*(?:PASSWORD|TOKEN))(..)", COMPOSE)

    assert {rule for _, rule in used} == {":?"}
    assert {name for name, _ in used} <= one.keys()
    assert len({value for value in [*one.values(), *other.values()] if len(value) == 48}) == 2 * len(one)
    assert (tmp_path / "one/.env").stat().st_mode & 0o077 == 0
    assert (make_env(tmp_path / "one"), secrets_in(tmp_path / "one")) == (1, one)


def test_ports_are_on_loopback_and_mounted_files_exist():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    sources = [volume.partition(":")[0] for service in SERVICES.values() for volume in service["volumes"]]

    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}
    assert [source for source in sources if source.startswith(".") and not (DOCKER / source).exists()] == []


def test_the_settings_that_docker_names_exist():
    named = re.findall(r"AFTERCALL_(\w+)", COMPOSE + (DOCKER / "Dockerfile").read_text())

    assert {name.lower() for name in named} <= Settings.model_fields.keys()


def test_clickhouse_keeps_no_log_that_can_quote_a_call():
    config = ElementTree.parse(DOCKER / "clickhouse/server.xml")
    removed = {element.tag for element in config.iterfind(".//*[@remove]")}

    assert config.findtext("logger/level") == "fatal"
    assert config.find("logger/errorlog[@remove]") is not None
    assert {"query_log", "query_plan_log", "text_log", "error_log", "part_log", "crash_log"} <= removed


def test_traces_and_logs_are_both_mapped_so_that_grafana_links_them():
    for kind in ("traces", "logs"):
        wanted = {"defaultTable": f"otel_{kind}", "otelEnabled": True, "otelVersion": "latest"}
        assert wanted.items() <= SOURCE["jsonData"][kind].items()


def test_the_image_is_built_from_files_that_reach_it():
    admitted = re.findall(r"^!(.+)$", (DOCKER.parent / ".dockerignore").read_text(), re.MULTILINE)

    assert "--constraint /src/constraints.txt" in (DOCKER / "Dockerfile").read_text()
    assert {"constraints.txt", "pyproject.toml", "aftercall"} <= set(admitted)


def test_the_dashboards_use_the_provisioned_data_source():
    users = [part for found in DASHBOARDS.values() for part in found["panels"] + found["templating"]["list"]]

    assert {tuple(part["datasource"].values()) for part in users if part["type"] != "text"} == {
        (SOURCE["type"], SOURCE["uid"])
    }


def test_the_health_check_follows_the_server(serve):
    _, *arguments = json.loads(re.search(r'CMD (\["python".*)', (DOCKER / "Dockerfile").read_text())[1])
    server = serve(AFTERCALL_API_TOKEN="api")

    def check():
        return subprocess.run([sys.executable, *arguments], env=server.env, capture_output=True).returncode

    assert check() == 0
    server.kill()
    assert check() == 1
