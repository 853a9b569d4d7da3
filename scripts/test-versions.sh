#!/usr/bin/env bash
# Runs tests at either end of the supported versions, each in a virtual environment of its own.
#
# Usage: scripts/test-versions.sh oldest [PYTEST OPTIONS]          the device's tests on Python 3.11,
#                                                                  NumPy 1.26 and tflite-runtime 2.14
#        scripts/test-versions.sh newest PYTHON [PYTEST OPTIONS]   every test, on the Python 3.13 given
#
# Run scripts/test.sh first, for Debian's packages and the usual environment.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

# The toolkit comes along, because some of the device's tests compare with it.
oldest() {
    venv=${FERMSENSE_VENV:-$root/.venv-oldest}
    "${PYTHON:-python3.11}" -m venv "$venv"
    "$venv/bin/pip" install --quiet --editable "$root[lab,demo]" 'numpy==1.26.*' tflite-runtime==2.14.0 \
        digi-xbee hatchling hypothesis openpyxl pytest pytest-timeout xlwt
    # Exporting needs ai-edge-litert, so the usual environment exports and the old one scores.
    (cd "$root" && TFLITE_PYTHON=$venv/bin/python .venv/bin/pytest -q tests/learning/test_tflite.py)
    run_tests tests/{files,instruments,node,spectrometer} \
        tests/learning/test_{atomic,machines,model_file}.py \
        tests/pit/test_{cleaning,features,model}.py \
        tests/reactor/test_{features,model,station}.py \
        tests/spectra/test_{axis,demo_models}.py "$@"
}

newest() {
    PYTHON=${1:?name a Python 3.13}
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 13) and f"{sys.executable} is not Python 3.13")'
    venv=${FERMSENSE_VENV:-$root/.venv-newest}
    need_environment dev
    run_tests -n 3 --dist worksteal "${@:2}"
}

run_tests() {
    cd "$root"
    "$venv/bin/python" -c 'import numpy, platform; print(platform.python_version(), numpy.__version__)'
    PATH=$venv/bin:$PATH exec pytest -q "$@"
}

case ${1:-} in
    oldest | newest) "$@" ;;
    *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
esac
