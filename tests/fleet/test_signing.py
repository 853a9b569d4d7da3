"""The inbox and the sender, joined by lists in place of a broker."""

import hashlib
import hmac
import json
import shutil
from concurrent.futures import Future

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.commands import AddNote, DeployModel, EndBatch, GetStatus, Reply, StartBatch
from fermsense.errors import InputError
from fermsense.mqtt.inbox import CHALLENGE_LIFE_S, Inbox
from fermsense.mqtt.sender import ASK_EVERY_S, Sender
from fermsense.mqtt.signing import LARGEST_MESSAGE, Answer, seal, unseal
from fermsense.simulator.time import SteppedTime
from tests.fleet.helpers import KEY
from tests.support.nodes import START, SteppedNode, pits, receiver, write_config

NOTE = AddNote(station="A01", text="封窖")
COMMANDS, REPLIES = "fermsense/cellar/commands", "fermsense/cellar/replies"


class Wire:
    def __init__(self, cellar):
        self.cellar, self.seconds = cellar, 0.0
        self.requests, self.answers, self.recorded = [], [], []
        self.open_inbox()
        self.open_sender()

    def open_inbox(self, key=KEY):
        self.inbox = Inbox(
            self.cellar.node, key, lambda _, data: self.answers.append(data), lambda: self.seconds
        )

    def open_sender(self, key=KEY):
        self.sender = Sender(key, lambda _, data: self.requests.append(data), lambda: self.seconds)

    def restart(self, time=None):
        self.cellar.restart(time)
        self.open_inbox()

    def to_node(self, **options):
        while self.requests:
            self.recorded.append(self.requests.pop(0))
            self.inbox.hear(self.recorded[-1], **options)

    def to_sender(self):
        while self.answers:
            self.sender.hear(REPLIES, self.answers.pop(0))

    def wait(self, seconds=ASK_EVERY_S):
        self.seconds += seconds
        self.sender.pump()

    def flow(self):
        while self.requests or self.answers:
            self.to_node()
            self.to_sender()

    def send(self, command=NOTE, label=None):
        reply = self.sender.send("cellar", command, 600, label)
        self.flow()
        return reply.result(0)

    def prepare(self, command=NOTE):
        """Go as far as the signed command, which is then the one request on its way."""
        reply = self.sender.send("cellar", command, 600)
        self.to_node()
        self.to_sender()
        return reply

    def replay(self):
        for payload in self.recorded * 2:
            self.inbox.hear(payload)

    @property
    def notes(self):
        return len(self.cellar.events("note_added"))

    @property
    def refusal(self):
        return json.loads(self.answers[-1])["body"]["reply"]["message"]


@pytest.fixture
def wire(tmp_path):
    with SteppedNode(write_config(tmp_path, receiver() + pits("A01"))) as cellar:
        yield Wire(cellar)


def test_a_sender_written_from_the_manual_is_obeyed(wire):
    def publish(body):
        signature = hmac.new(KEY.encode(), f"{COMMANDS}\n{body}".encode(), hashlib.sha256).hexdigest()
        wire.inbox.hear(f'{{"signature": "{signature}", "body": {body} }}'.encode())
        return json.loads(wire.answers.pop())["body"]

    def obey(command):
        challenge = publish('{"id": "by-hand-1"}')["challenge"]
        return publish(json.dumps({"id": "by-hand-1", "challenge": challenge, "command": command}))["reply"]

    assert "not a valid command" in obey({"command": "format_disk"})["message"]
    assert "not a valid request" in publish('{"id": "short"}')["reply"]["message"]
    assert obey({"command": "add_note", "station": "A01", "text": "好"})["ok"]
    assert wire.notes == 1


@pytest.mark.parametrize("clock_error_s", [0, -3e8, 3e8])
def test_a_recorded_command_never_runs_again_whatever_the_clock_says(wire, clock_error_s):
    assert wire.send().ok
    wire.replay()
    wire.restart(SteppedTime(START + clock_error_s, boot_id="next", synced=False))
    wire.replay()
    assert wire.notes == 1
    assert wire.send().ok
    assert wire.notes == 2


@pytest.mark.parametrize("restored", [True, False])
def test_nor_on_a_restored_or_new_database(wire, tmp_path, restored):
    wire.restart()
    shutil.copytree(tmp_path / "data", tmp_path / "backup")
    assert wire.send().ok
    wire.cellar.node.close()
    shutil.rmtree(tmp_path / "data")
    if restored:
        (tmp_path / "backup").rename(tmp_path / "data")
    wire.restart()
    wire.replay()
    assert wire.notes == 0


def test_nor_does_a_refused_one_once_it_could_succeed(wire):
    assert "no running batch" in wire.send(EndBatch(station="A01")).message
    wire.cellar.do(StartBatch(station="A01"))
    wire.replay()
    assert wire.cellar.node.stations["A01"].state().running


def test_a_lost_reply_is_given_again_after_a_restart(wire):
    reply = wire.prepare()
    wire.to_node()
    wire.answers.clear()
    wire.restart()
    wire.wait()
    wire.flow()
    assert (reply.result(0).message, wire.notes) == ("Noted for A01.", 1)


@pytest.mark.parametrize("mishap", ["lost", "restart", "late"])
def test_a_command_that_missed_its_challenge_is_sent_again(wire, mishap):
    reply = wire.prepare()
    if mishap == "lost":
        wire.requests.clear()
    elif mishap == "restart":
        wire.restart()
    else:
        wire.seconds += CHALLENGE_LIFE_S + 1
    wire.flow()
    assert (reply.done(), wire.notes) == (False, 0)
    wire.wait()
    wire.flow()
    assert (reply.result(0).ok, wire.notes) == (True, 1)


def test_a_label_makes_one_command_run_once_and_leaves_others_alone(wire):
    assert wire.send(label="x") == wire.send(label="x")
    assert wire.notes == 1
    wire.send(AddNote(station="A01", text="another"), label="x")
    assert wire.notes == 2


def test_the_receipt_and_the_effect_commit_together(wire):
    wire.cellar.node.store.connection.execute(
        "CREATE TEMP TRIGGER failing BEFORE INSERT ON records WHEN new.kind = 'receipt' "
        "BEGIN SELECT raise(ABORT, 'the disk failed'); END"
    )
    assert wire.send().transient
    assert wire.notes == 0
    assert "the disk failed" in wire.send(GetStatus()).data["health"]["disk"]["problem"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_slow_command_runs_once(wire, monkeypatch, restart):
    started = []
    monkeypatch.setattr(wire.cellar.node, "perform", lambda _: started.append(Future()) or started[-1])
    reply = wire.prepare()
    wire.flow()
    wire.wait()
    wire.flow()
    assert (reply.done(), len(started)) == (False, 1)
    if not restart:
        started[0].set_result(Reply(True, "scanned"))
        wire.cellar.settle()
        assert wire.refusal == "scanned"
        wire.answers.clear()
    wire.restart()
    wire.wait()
    wire.flow()
    assert ("stopped while" if restart else "scanned") in reply.result(0).message


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.replace("封窖".encode(), b"other"),
        lambda data: data[: data.index(b',"signature"')] + b"}",
        lambda data: data[:-3] + "é".encode() + b'"}',
        lambda data: json.dumps(json.loads(data)["body"]["command"]).encode(),
        lambda data: b'{"body":' + b"[" * 100_000,
    ],
)
def test_an_altered_or_unsigned_command_is_refused(wire, spoil):
    wire.prepare()
    wire.inbox.hear(spoil(wire.requests[0]))
    assert "signature is missing or wrong" in wire.refusal
    assert wire.notes == 0


def test_a_command_for_another_node_is_refused(wire):
    wire.sender.send("cellar-2", NOTE, 60)
    wire.to_node()
    assert "signature" in wire.refusal


def test_retained_and_oversized_commands_are_refused(wire):
    wire.prepare()
    wire.inbox.hear(wire.requests[0] + b" " * LARGEST_MESSAGE)
    assert "over the limit of 16 MiB" in wire.refusal
    wire.to_node(retained=True)
    assert "retained" in wire.refusal
    assert wire.notes == 0
    with pytest.raises(InputError, match="a node accepts 16"):
        wire.send(DeployModel(model=bytes(13 << 20)))


@pytest.mark.parametrize(("key", "why"), [(None, "Commands are off"), (KEY + "!", "same site_key")])
def test_a_sender_is_told_of_a_missing_or_different_key(wire, key, why):
    wire.open_inbox(key)
    assert why in wire.send().message
    assert wire.notes == 0


def test_an_unsigned_reply_is_not_believed(wire):
    reply = wire.prepare()
    request_id = json.loads(wire.requests[0])["body"]["id"]
    for ok in (True, False):
        wire.sender.hear(REPLIES, seal(None, REPLIES, Answer(request_id, reply=Reply(ok))))
    assert not reply.done()
    wire.wait(600)
    assert "may have run" in reply.result(0).message


def test_refusals_are_rate_limited_and_hold_up_no_real_command(wire):
    for _ in range(500):
        wire.inbox.hear(b"noise")
    assert len(wire.answers) == 30
    assert wire.send().ok


@given(st.binary(max_size=60), st.integers(0, 200), st.integers(1, 255))
def test_only_the_sealed_bytes_are_authentic(noise, position, flip):
    sealed = bytearray(seal(KEY, REPLIES, Answer("an-id", reply=Reply(True, "done"))))
    assert unseal(KEY, REPLIES, sealed)[1]
    assert not unseal(KEY, COMMANDS, sealed)[1]
    sealed[position % len(sealed)] ^= flip
    assert not unseal(KEY, REPLIES, sealed)[1]
    assert not unseal(KEY, REPLIES, noise)[1]
