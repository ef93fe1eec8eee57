#!/bin/sh
# Installs whichever build tools are missing into .venv, which the Makefile puts first on the PATH.
# Where all are present it does nothing, and needs no network.
set -eu
cd "$(dirname "$0")/.."

missing=
cmake --list-presets >/dev/null 2>&1 || missing="$missing cmake>=3.25"
command -v ninja >/dev/null || missing="$missing ninja"
python3 -c 'import jinja2, yaml' 2>/dev/null || missing="$missing -r requirements.txt"

if [ -n "$missing" ]; then
    echo "Installing into .venv:$missing"
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    # shellcheck disable=SC2086
    .venv/bin/pip install --quiet -r requirements.txt $missing
fi
