#!/usr/bin/env bash
# cloud-init runs this at each boot until it succeeds. Its output stays beside it, in first-boot.log.
#
# Usage: first-boot.sh [--header-uart] [--root FOLDER] [other options of install.sh]
set -euo pipefail

kit=$(cd "$(dirname "$0")" && pwd)
boot=$(dirname "$kit")
header_uart=false root=''
if [ "${1:-}" = --header-uart ]; then header_uart=true && shift; fi
if [ "${1:-}" = --root ]; then root=$2; fi
settings=$root/etc/fermsense

# Any computer can read the boot partition, so this comes first, whether or not the rest succeeds.
move_secrets() {
    if [ -d "$kit/config" ]; then
        install -d -m 2750 "$settings"
        (umask 027 && cp -R --no-preserve=mode --backup=numbered "$kit/config/." "$settings")
        sync -f "$settings"
        # Once renamed, half-erased files cannot be taken for the configuration after a power cut.
        rm -rf "$kit/erasing"
        mv "$kit/config" "$kit/erasing"
        sync -f "$boot"
    fi
    if [ -d "$kit/erasing" ]; then
        [ ! -f "$boot/network-config" ] || mv "$boot/network-config" "$kit/erasing/"
        # cloud-init looks for user-data at every boot, so a harmless one takes its place.
        printf '#cloud-config\nmanage_etc_hosts: true\n' >"$boot/user-data.new"
        [ ! -f "$boot/user-data" ] || mv "$boot/user-data" "$kit/erasing/"
        mv "$boot/user-data.new" "$boot/user-data"
        find "$kit/erasing" -type f -exec shred --iterations=1 {} +
        rm -r "$kit/erasing"
        sync -f "$boot"
    fi
}

# Takes the console off pins 8 and 10, and gives them the full UART, which Bluetooth otherwise has.
free_header_uart() {
    raspi-config nonint do_serial_cons 1
    raspi-config nonint do_serial_hw 0
    grep -qx dtoverlay=disable-bt "$boot/config.txt" || printf '\n[all]\ndtoverlay=disable-bt\n' >>"$boot/config.txt"
    systemctl disable hciuart 2>/dev/null || true
}

main() {
    move_secrets
    if $header_uart; then free_header_uart; fi
    bash "$kit/scripts/install.sh" "$@"
    if $header_uart; then
        shutdown -r +1 "Restarting once, to free the header's UART"
    else
        "$root/usr/local/bin/fermsense" check "$settings/fermsense.toml" || true
    fi
}

main "$@" 2>&1 | tee "$kit/first-boot.log"
