import pytest

from fermsense.config import load_config
from fermsense.errors import InputError
from tests.support.nodes import pits, receiver, write_config

GOOD = receiver(count=6) + pits("A01", "1号窖")


def test_the_smallest_useful_configuration(tmp_path):
    config = load_config(write_config(tmp_path, GOOD + 'model = "models/yield.npz"'))
    assert config.node.data_dir == tmp_path / "data"
    assert config.pit[1].id == "1号窖"
    assert config.pit[1].model == tmp_path / "models/yield.npz"


def test_notepad_can_save_it(tmp_path):
    path = write_config(tmp_path, GOOD)
    clean = load_config(path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_config(path) == clean
    path.write_text(path.read_text(encoding="utf-8-sig"), encoding="gbk")
    with pytest.raises(InputError, match="Save it again as UTF-8"):
        load_config(path)


def test_every_pit_gives_defaults_that_a_pit_may_override(tmp_path):
    shared = "[pit.alarms]\nfrozen_h = 10\n[every_pit.alarms]\ntoo_hot_c = 40\nfrozen_h = 99"
    first, second = (pit.alarms for pit in load_config(write_config(tmp_path, GOOD + shared)).pit)
    assert (first.too_hot_c, first.frozen_h, second.too_hot_c, second.frozen_h) == (40, 99, 40, 10)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("poll_s", "pol_s", "instrument 'receiver': unknown key 'pol_s'. Did you mean 'poll_s'?"),
        ("data_dir", "Data_Dir", "Did you mean 'data_dir'?"),
        ('"modbus"', '"modbuss"', "'modbuss' is not allowed. Did you mean 'modbus'?"),
        ('id = "A01"', "id = 7", "pit 7, id: found 7. Expected text in quotes"),
        ('id = "A01"', 'id = "1号窖"', "the station '1号窖' appears 2 times"),
        ('id = "A01"', 'id = "node"', "taken by the node's own events"),
        ("receiver.t4", "receiver.t44", "receiver has no channel 't44'. Did you mean 't4'?"),
        ("receiver.t4", "reciever.t4", "no instrument 'reciever'. Did you mean 'receiver'?"),
        ("receiver.t4", "receiver.t0", "the pit probe 'receiver.t0' appears 2 times"),
        ("[web]", '[mqtt]\nurl = "http://x"\n[web]', "must look like mqtt://host:1883"),
        ("[web]", "[panel]\nbuzzer = 4\nalarm_lamp = 4\n[web]", "share a pin"),
        ("[web]", "[panel]\nscan_button = 4\n[web]", "needs one [[spectrometer]]"),
        ("[web]", "[web", "line 5"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, cli, old, new, complaint):
    path = write_config(tmp_path, GOOD)
    path.write_text(path.read_text().replace(old, new))
    message = cli("run", path, expect=2).stderr
    assert str(path) in message
    assert complaint in message
