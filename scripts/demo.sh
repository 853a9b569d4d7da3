#!/usr/bin/env bash
# Runs the demonstration, setting up what it needs first. Options go to `fermsense demo`.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

need_environment demo
exec "$venv/bin/fermsense" demo "$@"
