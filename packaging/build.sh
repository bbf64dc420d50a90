#!/usr/bin/env bash
# Builds dist/jawplan: a folder that runs on a computer with no Python. It holds whichever torch .venv has.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

set_up run
cd "$root"
python -m pip install --quiet --constraint packaging/constraints.txt pyinstaller
pyinstaller --noconfirm --log-level WARN packaging/jawplan.spec
echo "Built dist/jawplan. Run dist/jawplan/jawplan, or copy the whole folder to another computer."
