#!/usr/bin/env bash
# Runs the analysis and codec tests on Debian's arm64 Python under QEMU, with the wheels that a Pi installs.
# Nothing is installed on this computer: packages are unpacked into build/arm64. Arguments replace the tests.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

work=${FERMSENSE_ARM64:-$root/build/arm64}
system=$work/system
tests=(
    tests/instruments/test_{modbus_frames,register_maps,ncd,nirscan}.py
    tests/files/test_instrument_files.py
    tests/learning/test_{machines,model_file}.py
    tests/pit/test_{cleaning,features}.py
    tests/reactor/test_features.py
    tests/spectra/test_{axis,demo_models}.py
)

# apt gets lists of its own, and believes that nothing is installed.
unpack_debian() {
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
        -o "Dir::State::lists=$work/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$work/cache")
    local package
    mkdir -p "$work"/{lists,cache/archives}/partial "$system"
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6
    for package in "$work"/cache/archives/*.deb; do dpkg -x "$package" "$system"; done
    (cd "$work" && apt-get -qq download qemu-user-static && dpkg -x qemu-user-static_*.deb qemu)
}

# -0 makes this script sys.executable, so tests that start another Python stay on arm64.
write_launcher() {
    cat >"$work/python" <<LAUNCHER
#!/bin/sh
export PYTHONHOME='$system/usr' PYTHONPATH='$work/packages:$root/edge:$root/scripts'
exec '$work/qemu/usr/bin/qemu-aarch64-static' -cpu cortex-a72 -L '$system' -0 "\$0" '$system/usr/bin/python3' "\$@"
LAUNCHER
    chmod +x "$work/python"
}

unpack_wheels() {
    local version
    version=$(readlink "$system/usr/bin/python3")
    rm -rf "$work/packages"
    "${PYTHON:-python3}" -m pip install --quiet --no-warn-conflicts --target "$work/packages" --only-binary :all: \
        --python-version "${version#python}" --platform=manylinux{2014,_2_27,_2_28}_aarch64 \
        --requirement "$root/requirements.txt" \
        digi-xbee hypothesis matplotlib pytest pytest-timeout rich scikit-learn
    cp "$root/requirements.txt" "$work/"
}

[ -d "$work/qemu" ] || unpack_debian
write_launcher
cmp -s "$root/requirements.txt" "$work/requirements.txt" || unpack_wheels

cd "$root"
"$work/python" -c 'import numpy, platform as p; print(p.machine(), p.python_version(), numpy.__version__)'
[ $# -eq 0 ] || tests=("$@")
exec "$work/python" -m pytest -q --timeout 1800 -p no:cacheprovider "${tests[@]}"
