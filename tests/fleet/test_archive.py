"""What the collector stores, on both kinds of database."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.clock import DAY, HOUR
from fermsense.commands import SetClock
from fermsense.simulator.time import SteppedTime
from fermsense.times import iso
from fermsense_lab.fleet.archive import Archive
from fermsense_lab.fleet.chaser import Chaser
from fermsense_lab.fleet.database import Database
from fermsense_lab.fleet.history import seconds
from fermsense_lab.fleet.ledger import Ledger
from tests.fleet.helpers import messages_of
from tests.support.nodes import START, SteppedNode, pits, receiver, write_config


@pytest.fixture
def database(address):
    with Database(address) as opened:
        yield opened


def poll(seq, stream="aa", node="cellar", **changes):
    body = {"stream": stream, "seq": seq, "time": iso(START), "clock": "synced", "values": {"t0": 20.5}}
    return f"fermsense/{node}/readings/receiver", json.dumps(body | changes).encode()


def test_repeats_are_dropped_but_a_reflashed_or_rewound_node_is_heard(database):
    archive = Archive(database)
    archive.store([poll(1), poll(2)])
    repeats = [poll(1), poll(2, time=iso(START + 9), clock="corrected")]
    tally = archive.store(
        [*repeats, poll(1, stream="bb"), poll(1, node="二号%2F库"), poll(2, values={"t0": 7})]
    )
    assert (tally.stored, tally.repeats) == (3, 2)
    assert sorted(database.rows("SELECT DISTINCT node FROM messages")) == [("cellar",), ("二号/库",)]


def test_gaps_are_seen_in_the_middle_and_at_the_end_and_closed_by_gone(database):
    archive = Archive(database)
    health = json.dumps({"stream": "aa", "seq": 20, "broker": {"backlog": 8}}).encode()
    archive.store([poll(2), poll(9), poll(5), ("fermsense/cellar/health", health)])
    assert archive.incomplete()["cellar", "aa"].missing == [(1, 1), (3, 4), (6, 8), (10, 12)]
    gone = {"event": "gap", "of_stream": "aa", "first_seq": 1, "last_seq": 12, "reason": "expired"}
    assert archive.store([("fermsense/cellar/gone", json.dumps(gone).encode())] * 2).gone == 9
    assert archive.incomplete() == {}


def test_bad_messages_are_set_aside_and_stop_nothing(database):
    topic, good = poll(1)
    payloads = [b"", b"\xff\0", b"[]", good[:-1], good.replace(b"t0", b"\xff"), good.replace(b"t0", b"\0")]
    payloads += [good[:-1] + b',"deep":' + b"[" * 50_000, good + b" " * (5 << 20)]
    bad = [(topic, each) for each in payloads] + [("fermsense/cellar/events/A01", good)]
    bad += [poll(0), poll(2**63), poll(1, stream="\0"), poll(1, time="today"), poll(1, node="a%00")]
    correction = poll(5, event="clock_corrected", shift_s=1e308, trust="manual", first_seq=1)[1]
    bad += [("fermsense/cellar/events/node", correction), poll(1, node="窖" * 3000)]
    tally = Archive(database).store([*bad, poll(1, values={"'; DROP TABLE messages; -- %s ?": 1})])
    assert (tally.stored, len(tally.rejected)) == (1, len(bad))
    assert database.rows("SELECT count(*) FROM rejects") == [(len(bad),)]


@pytest.fixture
def offline_node(tmp_path):
    """Its clock is three days behind, and it knows that it cannot trust it."""
    config = write_config(tmp_path, receiver() + pits("A01"))
    with SteppedNode(config, SteppedTime(START - 3 * DAY, synced=False)) as cellar:
        yield cellar


def live(cellar, sent):
    """Three more polls, and then whatever has not been sent yet."""
    for _ in range(3):
        cellar.poll([20, 21, 22], then=60)
    return sent + messages_of(cellar.node)[len(sent) :]


def assert_times_match(database, cellar):
    true = [json.loads(payload) for _, payload in messages_of(cellar.node)]
    stored = database.rows("SELECT time, clock FROM messages ORDER BY seq")
    assert [time for time, _ in stored] == pytest.approx([seconds(each["time"]) for each in true], abs=1)
    assert [clock for _, clock in stored] == [each["clock"] for each in true]


@pytest.mark.parametrize("seed", range(3))
def test_a_clock_correction_is_applied_once_in_any_order(database, offline_node, seed):
    sent = live(offline_node, [])
    live(offline_node, sent)
    offline_node.do(SetClock(time=iso(START)))
    arriving = live(offline_node, sent) + messages_of(offline_node.node)
    random.Random(seed).shuffle(arriving)
    Archive(database).store(arriving)
    assert_times_match(database, offline_node)


@pytest.mark.parametrize("online_between", [True, False])
def test_a_correction_of_a_correction_is_applied_too(database, offline_node, online_between):
    sent = live(offline_node, [])
    live(offline_node, sent)
    offline_node.do(SetClock(time=iso(START)))
    sent = live(offline_node, sent) if online_between else sent
    offline_node.do(SetClock(time=iso(START + 8 * HOUR)))
    Archive(database).store(live(offline_node, sent))
    assert_times_match(database, offline_node)


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(-1, 5), st.booleans()), max_size=40))
def test_the_ledger_agrees_with_a_set(steps):
    ledger, missing = Ledger(), set()
    for first, length, expected in steps:
        if expected:
            missing |= set(range(ledger.highest + 1, first + 1))
            ledger.expect(first)
        else:
            missing -= set(range(first, first + length + 1))
            ledger.settle(first, first + length)
        assert [n for low, high in ledger.missing for n in range(low, high + 1)] == sorted(missing)
        assert ledger.count_missing == len(missing)


def test_the_chaser_keeps_within_the_brokers_queue_and_gets_past_what_never_comes():
    ledgers = {(f"node{n}", "aa"): Ledger(3000, [(1, 3000)]) for n in range(10)}
    chaser, online, asked_of_silent = Chaser(), {f"node{n}" for n in range(1, 10)}, 0
    for step in range(6000):
        requests = list(chaser.requests(ledgers, online, step / 10))
        assert sum(each.last_seq - each.first_seq + 1 for _, each in requests) < 1000
        for node, request in requests:
            assert node in online
            asked_of_silent += node == "node1"
            if node != "node1":
                ledgers[node, "aa"].settle(max(request.first_seq, 2), request.last_seq)
    assert [each.count_missing for each in ledgers.values()] == [3000, 3000, *[1] * 8]
    assert asked_of_silent < 15
