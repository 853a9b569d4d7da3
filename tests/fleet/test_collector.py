"""Collectors on a real broker, with each kind of database."""

import signal
import subprocess
import sys
import time

from fermsense_lab.fleet.database import Database
from tests.fleet.helpers import rows
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.sites import Publishers, collected, collecting, query, wait_for_count
from tests.support.waiting import free_port, wait_until

NODES = ["cellar-1", "二号窖房"]


def assert_all_collected(address, publishers):
    wait_for_count(address, len(publishers.numbers()))
    assert collected(address) == sorted(publishers.numbers())


def test_what_a_forgetful_broker_loses_is_sent_again(tmp_path, address):
    settings = "allow_anonymous true\nmax_queued_messages 300"
    with (
        Mosquitto(tmp_path / "broker", settings, persistent=False) as broker,
        Publishers(broker, NODES) as nodes,
    ):
        with collecting(broker, address):
            nodes.poll(10)
            assert_all_collected(address, nodes)
        nodes.poll(300)
        nodes.wait_until_sent()
        with collecting(broker, address):
            assert_all_collected(address, nodes)
            broker.stop()
            nodes.poll(10)
            broker.start()
            assert_all_collected(address, nodes)


def test_two_collectors_share_the_load(broker, address):
    with (
        collecting(broker, address, "one", resend=False) as one,
        collecting(broker, address, "two", resend=False) as two,
        Publishers(broker, NODES) as nodes,
    ):
        nodes.poll(150)
        assert_all_collected(address, nodes)
    assert min(one.total.stored, two.total.stored) > 100
    assert one.total.repeats + two.total.repeats == 0
    assert query(address, "SELECT missing FROM streams") == [(0,), (0,)]


def test_history_is_fetched_and_what_has_expired_is_listed(broker, address, lab):
    with Publishers(broker, ["cellar"]) as nodes:
        nodes.poll(50)
        nodes.wait_until_sent()
        nodes.call("cellar", lambda node: node.journal.expire(time.time() + 1, 30, 100))
        with collecting(broker, address):
            wait_for_count(address, 20)
    (gap,) = rows(lab("collect", "--database", address, "--export", "gaps").stdout)
    assert (gap["node"], gap["first_seq"], gap["last_seq"], gap["state"]) == ("cellar", "1", "30", "gone")


def test_nothing_is_acknowledged_before_it_is_committed(broker, address, capsys):
    """With no resending, only the broker can still have the messages."""
    with Publishers(broker, NODES) as nodes, Database(address) as database:
        with collecting(broker, address, resend=False):
            database.execute("ALTER TABLE messages RENAME TO away")
            nodes.poll(20)
            nodes.wait_until_sent()
            wait_until(lambda: "Trying again" in capsys.readouterr().err)
        database.execute("ALTER TABLE away RENAME TO messages")
        with collecting(broker, address, resend=False):
            assert_all_collected(address, nodes)


def test_a_collector_outlives_a_crash_of_postgresql(broker, postgres):
    address = postgres.new_database()
    with collecting(broker, address), Publishers(broker, NODES) as nodes:
        nodes.poll(20)
        postgres.stop()
        nodes.poll(20)
        postgres.start()
        assert_all_collected(address, nodes)


def test_the_command_collects_until_it_is_told_to_stop(broker, tmp_path):
    command = [
        sys.executable,
        "-c",
        "from fermsense_lab.cli import main; main()",
        "collect",
        "--broker",
        broker.url,
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Collecting from" in process.stderr.readline()
            with Publishers(broker, ["cellar"]) as nodes, Subscriber(broker) as other:
                other.publish("fermsense/cellar/readings/receiver", b"not JSON")
                nodes.poll(5)
                assert_all_collected(str(tmp_path / "site.db"), nodes)
        finally:
            process.send_signal(signal.SIGTERM)
        assert "5 messages stored, 1 rejected." in process.stderr.read()
    assert process.returncode == 0


def test_mistakes_are_named(lab, tmp_path, postgres):
    nowhere, database = f"mqtt://127.0.0.1:{free_port()}", tmp_path / "site.db"

    def error(*arguments, expect=2):
        return lab("collect", "--broker", nowhere, "--database", *arguments, expect=expect).stderr

    assert "does not exist" in error(database, "--export", "curves")
    assert "Cannot reach the broker" in error(database, expect=1)
    assert "Did you mean 'curves'?" in error(database, "--export", "curve")
    assert "Nothing has been collected from 'x'" in error(database, "--export", "curves", "--node", "x")
    assert "go with --export" in error(database, "--node", "x")
    assert "postgresql://" in error("mysql://host/db")
    (tmp_path / "notes.txt").write_text("not a database, " * 20)
    assert "not a database" in error(tmp_path / "notes.txt", expect=1)
    refused = error(postgres.url().replace("fermsense:", "fermsense:secret"), expect=1)
    assert "authentication failed" in refused
    assert "secret" not in refused
