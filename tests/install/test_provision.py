import csv
import io
import json
import subprocess
import tomllib

import jsonschema
import pytest
import yaml

from fermsense.config import load_config
from fermsense.model_files import load_any
from tests.support.nodes import DEMO_MODELS

SHEET = f"""\
node,station,kind,instrument,device,port,unit,top,middle,bottom,ph,model,mqtt_password,notes
cellar-1,A01,,rack,r4dcb08,/dev/ttyUSB0,3,t0,t1,t2,,{DEMO_MODELS}/pit-demo.npz,first,by the door
,A02,,,,,,t3,t4,t5,,,,
二号车间,1号窖,,,ncd,/dev/serial0,,00:13:A2:00:42:61:AC:A3,-,,,,"se""cond",
lab,bench,,nir,nirscan,/dev/ttyACM0,,,,,,{DEMO_MODELS}/starch-demo.npz; {DEMO_MODELS}/moisture-demo.npz,third,
lab,R1,reactor,arc,,,,,,,ph,,,
"""
SETTINGS = """
node = { allow_simulated_models = true }
mqtt = { url = "mqtt://127.0.0.1:1883" }
every_pit = { alarms = { too_hot_c = 38 } }
instrument = [{ id = "arc", driver = "modbus", preset = "hamilton-ph", port = "/dev/serial/by-id/arc" }]
reactor = [{ id = "R1", target = "biomass" }]
[card]
ssh_keys = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExample me@laptop"]
timezone = "Asia/Shanghai"
ntp_servers = ["ntp.example"]
wifi = { name = "酒厂: 1", password = "12345678", country = "CN" }
"""
HEADER = "node,pit,device,port,top\n"
ROW = "n,A01,r4dcb08,/dev/ttyUSB0,t0\n"


@pytest.fixture
def provision(lab, tmp_path):
    """Wheels are left to test_install.py."""
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels/fermsense-0-py3-none-any.whl").touch()

    def provision(sheet, settings="", expect=0, encoding="utf-8", output="cards"):
        (tmp_path / "site.csv").write_text(sheet, encoding=encoding)
        (tmp_path / "site.toml").write_text(settings, encoding="utf-8")
        options = ["-s", tmp_path / "site.toml", "-o", tmp_path / output, "--wheels", tmp_path / "wheels"]
        return lab("provision", tmp_path / "site.csv", *options, expect=expect)

    return provision


def config_of(folder):
    return load_config(folder / "fermsense/config/fermsense.toml")


def test_each_node_gets_its_own_stations_models_and_login(provision, tmp_path):
    rows = list(csv.DictReader(io.StringIO(provision(SHEET, SETTINGS).stdout)))
    assert [(row["node"], row["stations"]) for row in rows] == [
        ("cellar-1", "2"),
        ("二号车间", "1"),
        ("lab", "2"),
    ]
    assert all(row["hostname"].isascii() for row in rows)
    cellar, workshop, lab = (config_of(tmp_path / "cards" / row["node"]) for row in rows)

    assert cellar.pit[1].probes == {"top": "rack.t3", "middle": "rack.t4", "bottom": "rack.t5"}
    assert (cellar.instrument[0].unit, cellar.pit[1].alarms.too_hot_c, cellar.pit[1].model) == (3, 38, None)
    assert cellar.pit[0].model.is_relative_to(tmp_path / "cards/cellar-1")
    assert load_any(cellar.pit[0].model).station == "pit"
    assert (workshop.mqtt.username, workshop.mqtt.password) == ("二号车间", 'se"cond')
    assert [probe.address for probe in workshop.instrument[0].probe] == ["0013A2004261ACA3"]
    assert (lab.reactor[0].inputs, lab.reactor[0].target) == ({"ph": "arc.ph"}, "biomass")
    assert [load_any(path).card.target for path in lab.spectrometer[0].models] == ["kind", "moisture"]
    assert (tmp_path / "cards/lab").stat().st_mode & 0o077 == 0
    for row in rows:
        assert ("--header-uart" in (tmp_path / "cards" / row["node"] / "user-data").read_text()) == (
            row["node"] == "二号车间"
        )


def test_cloud_init_knows_every_key(provision, tmp_path):
    """Debian's package is only unpacked. Its schema lets unknown keys pass, so they are looked for too."""
    subprocess.run(["apt-get", "-qq", "download", "cloud-init"], cwd=tmp_path, check=True)
    subprocess.run(["dpkg", "-x", *tmp_path.glob("cloud-init*.deb"), tmp_path / "package"], check=True)
    schema = json.loads(next(tmp_path.glob("package/**/schema-cloud-config-v1.json")).read_text())
    known = {key for part in schema["$defs"].values() for key in part.get("properties", ())}
    validator = jsonschema.Draft4Validator(schema)

    provision(SHEET, SETTINGS)
    provision(HEADER + ROW, '[card]\npassword_hash = "$6$salt$hash"')
    for folder in (tmp_path / "cards").iterdir():
        text = (folder / "user-data").read_text()
        user_data = yaml.safe_load(text)
        assert text.startswith("#cloud-config\n")
        validator.validate(user_data)
        assert user_data.keys() <= known
        assert yaml.safe_load((folder / "meta-data").read_text())["local-hostname"] == user_data["hostname"]
    assert not validator.is_valid(user_data | {"users": [{"name": "a", "lock_password": True}]})
    network = yaml.safe_load((tmp_path / "cards/lab/network-config").read_text())["network"]
    assert network["wifis"]["wlan0"]["access-points"] == {"酒厂: 1": {"password": "12345678"}}


def test_a_chinese_sheet_as_excel_saves_it(provision, tmp_path):
    sheet = "一车间窖池表,,,,,,\r\n序号,节点,窖号,型号,串口,上层,下层\r\n"
    sheet += "1,一车间,007,Monnit,/dev/ttyUSB0,t0,t1\r\n,,,,,,\r\n2,,2号窖,,,t2,t3\r\n"
    assert "nobody will be able to log in" in provision(sheet, encoding="gbk").stderr
    pits = config_of(tmp_path / "cards/一车间").pit
    assert [(pit.id, pit.probes["下层"]) for pit in pits] == [
        ("007", "receiver.t1"),
        ("2号窖", "receiver.t3"),
    ]


def test_names_stay_text(provision, tmp_path):
    name = "../a b$(x)"
    provision(HEADER + ROW.replace("n,", f"{name},", 1))
    (folder,) = (tmp_path / "cards").iterdir()
    assert tomllib.loads((folder / "fermsense/config/fermsense.toml").read_text())["node"]["id"] == name
    assert "$(x)" not in (folder / "user-data").read_text()


@pytest.mark.parametrize(
    ("sheet", "settings", "message"),
    [
        ("pit,top\nA01,t0\n", "", "no column 'node'"),
        (HEADER + ROW.replace("r4dcb08", "r4dcb8"), "", "row 2: there is no device 'r4dcb8'. Did you mean"),
        (HEADER + ROW.replace("t0", "t9"), "", "node n: station 'A01': receiver has no channel 't9'"),
        (HEADER + ROW.replace("/dev/ttyUSB0", "COM3"), "", "needs its port on the Pi"),
        (HEADER + ROW.replace("r4dcb08", ""), "", "'receiver' needs a device"),
        (HEADER + ROW.replace("t0", ""), "", "row 2: the pit has no probes"),
        (HEADER + ROW + "n,A02,,,t0\n", "", "'receiver.t0' appears 2 times"),
        (HEADER + ROW + "n,A02,monnit,,t1\n", "", "row 3: its preset differs from an earlier row's"),
        (HEADER + ROW + "n,,,,t1\n", "", "row 3: it has probes or a model, but names no station"),
        (HEADER + ROW + ROW.replace("n,", "N,", 1), "", "too alike"),
        (f"instrument,{HEADER}a,{ROW}b,n,A02,monnit,/dev/ttyUSB1,t0\n", "", "may change places"),
        (HEADER + ROW, 'every_pit = { model = "lost.npz" }', "lost.npz"),
        (HEADER + ROW, f'every_pit = {{ model = "{DEMO_MODELS}/pit-demo.npz" }}', "simulated data"),
        (HEADER + ROW, 'mqtt = { url = "mqtts://127.0.0.1", ca_file = "lost.crt" }', "ca_file"),
        (HEADER + ROW, 'web = { listen = "0.0.0.0:8080" }', "needs a password"),
        (HEADER + ROW, 'card = { timezone = "Asia/Shangai" }', "Did you mean 'Asia/Shanghai'"),
        (HEADER + ROW, 'card = { password_hash = "raspberry" }', "never the password"),
        (HEADER + ROW, "[mqt]", "Did you mean 'mqtt'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(provision, tmp_path, sheet, settings, message):
    assert message in provision(sheet, settings, expect=2).stderr
    assert not (tmp_path / "cards").exists()


def test_earlier_folders_are_never_overwritten(provision):
    provision(HEADER + ROW)
    assert "already exists" in provision(HEADER + ROW, expect=2).stderr
