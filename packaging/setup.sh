# Sourced by run.sh and test.sh. `set_up run` or `set_up test` makes .venv ready, and is quick when it already is.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
# Open3D and h5py have no builds for a later one.
version=$(<"$root/.python-version")

# Each library that the wheels load from the system, with the Debian package that holds it.
system_libraries=(
    # Qt and its X11 plugin
    libdbus-1.so.3:libdbus-1-3 libfontconfig.so.1:libfontconfig1 libglib-2.0.so.0:libglib2.0-0
    libX11-xcb.so.1:libx11-xcb1 libxcb-cursor.so.0:libxcb-cursor0 libxcb-icccm.so.4:libxcb-icccm4
    libxcb-image.so.0:libxcb-image0 libxcb-keysyms.so.1:libxcb-keysyms1 libxcb-randr.so.0:libxcb-randr0
    libxcb-render-util.so.0:libxcb-render-util0 libxcb-shape.so.0:libxcb-shape0 libxcb-shm.so.0:libxcb-shm0
    libxcb-sync.so.1:libxcb-sync1 libxcb-util.so.1:libxcb-util1 libxcb-xfixes.so.0:libxcb-xfixes0
    libxkbcommon-x11.so.0:libxkbcommon-x11-0
    # VTK; these bring Mesa, which draws without a graphics card
    libGL.so.1:libgl1 libEGL.so.1:libegl1 libXcursor.so.1:libxcursor1
    # Open3D
    libusb-1.0.so.0:libusb-1.0-0 libudev.so.1:libudev1 libidn2.so.0:libidn2-0
)
test_programs=(xvfb-run:xvfb xauth:xauth xdotool:xdotool)

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

is_our_python() {
    "$1" -c "import $2, sys; sys.exit(not sys.version.startswith('$version.'))" 2>/dev/null
}

find_python() {
    local python
    for python in ${PYTHON:-python$version python3}; do
        if is_our_python "$python" ensurepip; then
            echo "$python"
            return
        fi
    done
    return 1
}

venv_works() {
    is_our_python "$venv/bin/python" pip
}

missing_packages() {
    local present entry
    venv_works || find_python >/dev/null || echo python3-venv
    present=$(PATH=$PATH:/usr/sbin:/sbin ldconfig -p)
    for entry in "${system_libraries[@]}"; do
        [[ $present == *"${entry%:*} "* ]] || echo "${entry#*:}"
    done
    if [[ $1 == test ]]; then
        for entry in "${test_programs[@]}"; do
            command -v "${entry%:*}" >/dev/null || echo "${entry#*:}"
        done
    fi
}

install_system_packages() {
    local missing install
    missing=$(missing_packages "$1" | xargs)
    [[ -n $missing ]] || return 0
    install="apt-get update && apt-get install -y --no-install-recommends $missing"
    if ! command -v apt-get >/dev/null; then
        echo "jawplan may not start until you install your system's equivalents of: $missing" >&2
    elif [[ $(id -u) == 0 ]]; then
        DEBIAN_FRONTEND=noninteractive sh -c "$install" >&2
    elif sudo -n true 2>/dev/null; then
        sudo -n env DEBIAN_FRONTEND=noninteractive sh -c "$install" >&2
    else
        fail "Some system packages are missing. Install them with this line, then try again:" "sudo sh -c '$install'"
    fi
}

install_python_packages() {
    local stamp=$venv/.set-up-for-$1 constraints=$root/packaging/constraints.txt project=$root inputs python
    inputs=$({ echo "$root"; cat "$root/pyproject.toml" "$constraints"; } | cksum)
    # A .venv that another tool made may only lack pip.
    venv_works || "$venv/bin/python" -m ensurepip >/dev/null 2>&1 || true
    if ! venv_works; then
        python=$(find_python) || fail "jawplan needs Python $version. Install it, or set PYTHON to its path."
        "$python" -m venv --clear "$venv"
    fi
    [[ $(cat "$stamp" 2>/dev/null) != "$inputs" ]] || return 0

    echo "Installing jawplan and its libraries into $venv. The first time takes a few minutes." >&2
    if [[ $1 == test ]]; then
        project="${root}[test]"
    elif "$venv/bin/python" -m pip show --quiet torch 2>/dev/null; then
        # It may be a build that the user chose for their GPU.
        grep -v '^torch==' "$constraints" >"$venv/constraints.txt"
        constraints=$venv/constraints.txt
    fi
    "$venv/bin/python" -m pip install --quiet --no-compile --constraint "$constraints" --editable "$project" >&2
    echo "$inputs" | tee "$stamp" >"$venv/.set-up-for-run"
}

set_up() {
    if [[ $(uname) == Linux ]]; then
        install_system_packages "$1"
    fi
    install_python_packages "$1"
    PATH=$venv/bin:$PATH
}
