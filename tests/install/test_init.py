import re
from pathlib import Path

import msgspec
import pytest

from fermsense.config import NodeSettings, load_config
from fermsense.mqtt.settings import MqttSettings
from fermsense.panel import PanelSettings
from fermsense.setup.starter import SERVICE_CONFIG, starter_config
from fermsense.stations.pit.settings import PitAlarmSettings, PitSettings
from fermsense.web.settings import WebSettings

KINDS = ["pit", "reactor", "spectrometer"]


@pytest.mark.parametrize("kinds", [*([kind] for kind in KINDS), KINDS])
def test_it_loads_as_written_and_with_every_suggestion_taken(cli, tmp_path, kinds):
    path = tmp_path / "fermsense.toml"
    cli("init", *kinds, "--id", '一车间 "东" \\', "-o", path)
    config = load_config(path)
    assert config.node.id == '一车间 "东" \\'
    assert [kind for kind in KINDS if getattr(config, kind)] == kinds

    path.write_text(re.sub(r"^#(?=\S)", "", path.read_text(), flags=re.MULTILINE))
    assert load_config(path).mqtt.username == config.node.id


def test_it_never_overwrites(cli, tmp_path):
    path = tmp_path / "fermsense.toml"
    path.write_text("mine")
    assert "already exists" in cli("init", "-o", path, expect=2).stderr
    assert path.read_text() == "mine"
    assert "[[pit]]" in cli("init", "-o", "-").stdout


def test_the_service_keeps_its_data_where_it_may_write():
    text = starter_config(["pit"], "n", SERVICE_CONFIG, "/dev/serial/by-id/found")
    assert 'data_dir = "/var/lib/fermsense"' in text
    assert 'port = "/dev/serial/by-id/found"' in text


@pytest.mark.parametrize(
    ("table", "page"),
    [
        (NodeSettings, "configuration"),
        (PitSettings, "configuration"),
        (PitAlarmSettings, "alarms"),
        (PanelSettings, "alarms"),
        (MqttSettings, "fleet"),
        (WebSettings, "page"),
    ],
)
def test_the_manual_has_every_key(table, page):
    named = re.findall(r"`(\w+)[` ]", (Path(__file__).resolve().parents[2] / f"docs/{page}.md").read_text())
    assert [key.name for key in msgspec.structs.fields(table) if key.name not in named] == []
