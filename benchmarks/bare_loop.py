"""The least a logger can do: poll 300 registers, commit, publish. Takes `PORT BROKER_PORT FOLDER`."""

import json
import sqlite3
import struct
import sys
import time

import serial
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

CRC_TABLE = list(range(256))
for _ in range(8):
    CRC_TABLE = [(value >> 1) ^ (0xA001 * (value & 1)) for value in CRC_TABLE]


def crc(data):
    value = 0xFFFF
    for byte in data:
        value = (value >> 8) ^ CRC_TABLE[(value ^ byte) & 0xFF]
    return value


def main(port, broker_port, folder):
    line = serial.Serial(port, 9600, timeout=2)
    database = sqlite3.connect(f"{folder}/bare.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE polls (body)")
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", int(broker_port))
    client.loop_start()
    while True:
        registers = []
        for address, count in ((0, 125), (125, 125), (250, 50)):
            request = struct.pack(">BBHH", 1, 3, address, count)
            line.write(request + struct.pack("<H", crc(request)))
            reply = line.read(5 + 2 * count)
            assert crc(reply) == 0
            registers += struct.unpack_from(f">{count}h", reply, 3)
        body = json.dumps(
            {"time": time.time(), "values": {f"t{n}": raw / 100 for n, raw in enumerate(registers)}}
        )
        database.execute("INSERT INTO polls VALUES (?)", (body,))
        client.publish("fermsense/bare/readings/receiver", body, qos=1)
        time.sleep(1 - time.monotonic() % 1)


main(*sys.argv[1:])
