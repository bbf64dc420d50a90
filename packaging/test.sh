#!/usr/bin/env bash
# Sets up whatever is missing, then runs the linter, the type checker and the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

set_up test
cd "$root"
ruff check
ruff format --check
lint-imports
# It works on one core, so the tests start beside it.
mypy &
type_check=$!
# Two processes with one thread each get through the tests sooner than one with two.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# glibc then reuses large arrays' memory, and spares the kernel clearing it again.
export MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912
set -- --numprocesses 2 --dist loadgroup "$@"
if [[ $(uname) == Linux ]]; then
    # Otherwise Qt would open the tests' windows on a Wayland desktop.
    unset WAYLAND_DISPLAY
    xvfb-run --auto-servernum --server-args="-screen 0 1600x1000x24" pytest "$@"
else
    pytest "$@"
fi
wait $type_check
