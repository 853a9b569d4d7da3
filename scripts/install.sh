#!/usr/bin/env bash
# Installs or upgrades fermsense as a service. It is safe to run again, and keeps configuration and data.
#
# Usage: sudo bash scripts/install.sh [--wheels FOLDER] [--trial SECONDS] [--root FOLDER]
#
#   --wheels FOLDER   install from these wheels, fermsense's among them, with no network
#                     (default: the folder wheels/ beside scripts/, if there is one)
#   --trial SECONDS   how long a new version must keep running to be kept (default: 20)
#   --root FOLDER     work on the system in this folder
set -euo pipefail
shopt -s nullglob
umask 022

say() { echo "$*" >&2 || true; }
fail() { say "Error: $*"; exit 1; }
usage() { sed -n '2,/^set /s/^# \?//p' "$0"; }
systemd() { systemctl ${root:+"--root=$root"} "$@"; }

source=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
root='' wheels='' trial=20
[ -d "$source/wheels" ] && wheels=$source/wheels
while [ $# -gt 0 ]; do
    case $1 in
        --wheels) wheels=$(realpath -e "${2:?needs a folder}") ;;
        --trial) trial=${2:?needs a number} ;;
        --root) root=$(realpath -e "${2:?needs a folder}") ;;
        -h | --help) usage; exit ;;
        *) usage >&2; exit 2 ;;
    esac
    shift 2
done

home=$root/opt/fermsense
settings=$root/etc/fermsense
config=$settings/fermsense.toml
extras=$settings/extra-requirements.txt
last_good=$root/var/lib/fermsense/last-good.toml
saved=$home/before-upgrade

check_system() {
    [[ $trial =~ ^[0-9]+$ ]] || fail "--trial takes whole seconds, not '$trial'."
    [ -w "$root/" ] || fail "Only root can install a service. Run: sudo bash $0"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "fermsense needs Python 3.11 or later, as in Raspberry Pi OS Bookworm and Trixie."
    "$python" -c 'import ensurepip' 2>/dev/null || fail "Run: sudo apt install python3-venv"
    mkdir -p "$home/versions" "$root"/{etc/systemd/{system,journald.conf.d},usr/local/bin}
    exec 9>"$home/lock"
    flock -n 9 || fail "Another installation is under way."
}

# Sets `package`, which pip installs, and `release`, a folder named after all that goes into it.
choose_release() {
    local found contents
    if [ -n "$wheels" ]; then
        found=("$wheels"/fermsense-*.whl)
        [ ${#found[@]} -eq 1 ] || fail "$wheels must hold one fermsense wheel, and has ${#found[@]}."
        package=${found[0]}
        contents=$(sha256sum <"$package")
    else
        package=$source
        contents=$(cd "$source" && find -L edge scripts pyproject.toml -type f -not -name '*.pyc' -print0 |
            LC_ALL=C sort -z | xargs -0 sha256sum)
    fi
    contents+=$(cat "$source"/{requirements.txt,systemd/fermsense.service})
    contents+=$("$python" -c 'import sys; print(sys.version_info[:2])')
    [ ! -f "$extras" ] || contents+=$(cat "$extras")
    release=$home/versions/$(sha256sum <<<"$contents" | cut -c1-12)
}

# The running version is not touched. System packages stay visible, for lgpio.
build_release() {
    local pip=("$release/bin/python" -m pip install --quiet --no-cache-dir --disable-pip-version-check)
    pip+=(--compile --ignore-installed --prefer-binary)
    [ -z "$wheels" ] || pip+=(--no-index --find-links "$wheels")
    [ ! -f "$extras" ] || pip+=(--requirement "$extras")
    say "Installing into $release"
    rm -rf "$release"
    if ! { "$python" -m venv --system-site-packages "$release" &&
        "${pip[@]}" --requirement "$source/requirements.txt" "$package" >&2 &&
        "$release/bin/fermsense" --version >/dev/null; }; then
        rm -rf "$release"
        fail "The new version could not be installed, so nothing was changed. With no network, use --wheels."
    fi
    # This file marks a finished release, so the rest reaches the disk first.
    sync -f "$release"
    install -m 644 "$source/systemd/fermsense.service" "$release/"
    sync -f "$release"
}

prepare_system() {
    systemd-sysusers ${root:+"--root=$root"} --inline \
        'u fermsense - "fermsense daemon" /var/lib/fermsense' 'g dialout -' 'g gpio -' \
        ${SUDO_USER:+"m $SUDO_USER fermsense"}
    # The configuration holds passwords, so only the daemon's group may look inside.
    mkdir -p "$settings"
    chmod -R g+rX "$settings"
    chmod 2750 "$settings"
    [ "$EUID" -ne 0 ] || chgrp -R "$(awk -F: '$1 == "fermsense" { print $3 }' "$root/etc/group")" "$settings"
    # Raspberry Pi OS keeps its log in memory, where a power cut takes the evidence with it.
    local journal=$root/etc/systemd/journald.conf.d/90-fermsense.conf
    [ -e "$journal" ] || printf '[Journal]\nStorage=persistent\nSystemMaxUse=64M\n' >"$journal"
}

# Points a link at a release in one step.
link() {
    ln -sfn "versions/$(basename "$2")" "$home/next"
    mv -T "$home/next" "$home/$1"
}

activate() {
    link current "$1"
    ln -sfn ../../../opt/fermsense/current/bin/fermsense "$root/usr/local/bin/fermsense"
    install -m 644 "$1/fermsense.service" "$root/etc/systemd/system/"
    sync -f "$home"
    systemd daemon-reload
    systemd enable --quiet fermsense
}

# Copies what a new version might change beyond the old one's understanding.
save_state() {
    local database
    rm -rf "$saved" && mkdir -m 700 "$saved" || return
    [ ! -f "$last_good" ] || cp -p "$last_good" "$saved/" || return
    [ -f "$config" ] || return 0
    database=$("$release/bin/python" -I -c 'import pathlib, sys
from fermsense.locate import data_dir_of
from fermsense.store.store import FILE_NAME
print(data_dir_of(pathlib.Path(sys.argv[1])) / FILE_NAME)' "$config") || return
    [ ! -f "$database" ] || "$release/bin/fermsense" backup --config "$config" "$saved/backup.db"
}

leave_old_version() {
    systemd stop fermsense
    if ! save_state; then
        systemd start fermsense
        fail "The data could not be backed up, so the old version stays. 'fermsense check' may say why."
    fi
    link previous "$(readlink "$home/current")"
}

# It must report ready, still be the same process after the trial, and answer.
survives_trial() {
    local first
    say "Starting fermsense, and watching it for $trial s"
    systemd reload-or-restart fermsense || return
    first=$(systemd show --property MainPID --value fermsense)
    sleep "$trial"
    [ "$first" != 0 ] && [ "$first" = "$(systemd show --property MainPID --value fermsense)" ] &&
        timeout 120 "$release/bin/fermsense" status --config "$config" >/dev/null
}

roll_back() {
    local previous=$home/$(readlink "$home/previous")
    systemd stop fermsense
    [ ! -f "$saved/backup.db" ] || "$previous/bin/fermsense" restore --config "$config" "$saved/backup.db" ||
        say "Warning: the database could not be put back. Its copy is $saved/backup.db."
    [ ! -f "$saved/last-good.toml" ] || cp -p "$saved/last-good.toml" "$last_good"
    activate "$previous"
    rm -rf "$home"/{on-trial,previous} "$release"
    systemd start fermsense || fail "Neither version starts. See: journalctl -u fermsense"
    fail "The new version failed to start, so the previous one is running again. See: journalctl -u fermsense"
}

remove_old_releases() {
    local each
    for each in "$home"/versions/*; do
        [ "$each" -ef "$home/current" ] || [ "$each" -ef "$home/previous" ] || rm -rf "$each"
    done
}

check_system
choose_release
[ -f "$release/fermsense.service" ] || build_release
prepare_system

# From here on, a dropped SSH connection must not leave the node stopped.
trap '' HUP INT PIPE
if [ -e "$home/current" ] && ! [ "$home/current" -ef "$release" ]; then
    leave_old_version
    touch "$home/on-trial"
fi
activate "$release"

if [ ! -f "$config" ]; then
    say "Installed. Next: sudo fermsense init, edit $config, then sudo systemctl start fermsense"
elif survives_trial; then
    say "$("$release/bin/fermsense" --version) is running. Test the wiring with: sudo fermsense check"
elif [ -e "$home/on-trial" ]; then
    roll_back
else
    fail "fermsense is installed, but does not start. See: sudo fermsense check, and journalctl -u fermsense"
fi
rm -f "$home/on-trial"
remove_old_releases
