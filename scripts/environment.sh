# Sourced by demo.sh and test.sh: Debian's packages, and a virtual environment in .venv.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${FERMSENSE_VENV:-$root/.venv}

need_packages() {
    local missing=() package sudo=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -eq 0 ] && return
    echo "Installing from Debian: ${missing[*]}" >&2
    [ "$(id -u)" -eq 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs this checkout with one extra, unless nothing has changed since the last time.
need_environment() {
    local stamp=$venv/.installed-$1
    cmp -s "$root/pyproject.toml" "$stamp" && return
    if [ ! -x "$venv/bin/pip" ]; then
        "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
        "${PYTHON:-python3}" -m venv "$venv"
    fi
    echo "Installing fermsense[$1] into $venv" >&2
    "$venv/bin/pip" install --quiet --editable "$root[$1]" >&2
    cp "$root/pyproject.toml" "$stamp"
}
