#!/usr/bin/env bash
# Runs every check, installing what they need first. Options go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

need_packages chromium fonts-noto-cjk gcc libc6-dev libmodbus-dev mbpoll mosquitto openssl postgresql socat systemd
need_environment dev
cd "$root"
export PATH=$venv/bin:$PATH

ruff check .
ruff format --check .
lint-imports
mypy
pytest -q -n 3 --dist worksteal "$@"
