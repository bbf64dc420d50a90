#!/usr/bin/env bash
# Sets up whatever is missing, then runs the linter, the type checker and the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

set_up test
cd "$root"
# The type checker takes longest, and leaves a core free for the others.
mypy &
ruff check
ruff format --check
lint-imports
wait $!
# Two processes with one thread each get through the tests sooner than one with two.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# glibc then reuses large arrays' memory, and spares the kernel clearing it again.
export MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912
set -- --numprocesses 2 --dist loadgroup "$@"
if [[ $(uname) == Linux ]]; then
    # Otherwise Qt would open the tests' windows on a Wayland desktop.
    unset WAYLAND_DISPLAY
    exec xvfb-run --auto-servernum --server-args="-screen 0 1600x1000x24" pytest "$@"
fi
exec pytest "$@"
