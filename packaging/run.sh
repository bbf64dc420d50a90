#!/usr/bin/env bash
# Sets up whatever is missing, then runs `jawplan ARGS`, or `jawplan demo` without any.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

set_up run
exec jawplan "${@-demo}"
