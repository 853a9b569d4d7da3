"""The three files that cloud-init reads from the boot partition."""

import os
from typing import Any

import yaml

from fermsense_lab.provision.nodes import NodeFiles
from fermsense_lab.provision.site import Card

# A runcmd is tried only once. This runs at every boot until it succeeds, so a power cut does no harm.
_HOOK_PATH = "/var/lib/cloud/scripts/per-boot/fermsense.sh"
_HOOK = '#!/bin/sh\nSUDO_USER={login} bash /boot/firmware/fermsense/first-boot.sh{options} && rm -- "$0"\n'


def cloud_files(node: NodeFiles, card: Card) -> dict[str, bytes]:
    # A new instance id makes a card that has already booted take these files too.
    meta = {
        "instance-id": f"fermsense-{os.urandom(6).hex()}",
        "local-hostname": node.hostname,
        "dsmode": "local",
    }
    return {
        "meta-data": _yaml(meta),
        "user-data": b"#cloud-config\n" + _yaml(_user_data(node, card)),
        "network-config": _yaml({"network": _network(card)}),
    }


def _yaml(value: object) -> bytes:
    return yaml.safe_dump(value, sort_keys=False, width=1000).encode()


def _user_data(node: NodeFiles, card: Card) -> dict[str, Any]:
    # The `rpi` key could set the UART up too, but it reboots at once, part of the way through the first boot.
    hook = _HOOK.format(login=card.login, options=" --header-uart" if node.uses_header_uart else "")
    data = {
        "hostname": node.hostname,
        "manage_etc_hosts": True,
        "timezone": card.timezone,
        "users": [_login(card)],
        "ssh_pwauth": False,
        "write_files": [{"path": _HOOK_PATH, "permissions": "0755", "content": hook}],
    }
    if card.ssh_keys:
        data["runcmd"] = [["systemctl", "enable", "--now", "ssh"]]
    if card.ntp_servers:
        data["ntp"] = {"enabled": True, "ntp_client": "systemd-timesyncd", "servers": card.ntp_servers}
    return data


def _login(card: Card) -> dict[str, Any]:
    """There is always one: with no user, the system would stop to ask for a name."""
    login: dict[str, Any] = {"name": card.login, "shell": "/bin/bash", "groups": "adm,dialout"}
    if card.ssh_keys:
        login["ssh_authorized_keys"] = [key.strip() for key in card.ssh_keys]
    if card.password_hash:
        return login | {"passwd": card.password_hash, "lock_passwd": False, "sudo": "ALL=(ALL) ALL"}
    return login | {"lock_passwd": True, "sudo": "ALL=(ALL) NOPASSWD:ALL"}


def _network(card: Card) -> dict[str, Any]:
    """Every link is optional, so that a node with no network still boots."""
    link = {"dhcp4": True, "optional": True}
    network = {"version": 2, "renderer": "NetworkManager", "ethernets": {"eth0": link}}
    if wifi := card.wifi:
        radio = {"regulatory-domain": wifi.country, "access-points": {wifi.name: {"password": wifi.password}}}
        network["wifis"] = {"wlan0": link | radio}
    return network
