#!/usr/bin/env bash
# Ships in the application's folder. Puts jawplan in this user's menu, pointing at wherever that folder now is.
set -euo pipefail
folder=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
entry=$(<"$folder/jawplan.desktop")
mkdir -p "$menu"
printf '%s\n' "${entry//@FOLDER@/"$folder"}" >"$menu/jawplan.desktop"
echo "jawplan is now in the applications menu."
