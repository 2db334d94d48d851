# Shared by scripts/start and scripts/test, which set $root before they source it.
# shellcheck shell=sh disable=SC2154

venv="$root/.venv"

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

find_python() {
    for python in ${PYTHON:+"$PYTHON"} python3 python python3.13 python3.12 python3.11; do
        if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then return; fi
    done
    say "Revoir needs Python 3.11 or later. Install it, or name it in PYTHON."
    exit 2
}

make_environment() {
    find_python
    say "Making $venv"
    "$python" -I -c 'import ensurepip' 2>/dev/null || ! has apt-get || install_packages python3-venv || exit 2
    "$python" -I -m venv --clear "$venv" >&2
}

# ensure_environment run|dev: installs again whenever the dependencies change or the checkout moves.
ensure_environment() {
    stamp="$venv/.revoir-$1"
    wanted="$root $(cat "$root/pyproject.toml" "$root/requirements-dev.txt" | cksum)"
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then return; fi

    # An environment's scripts hold its absolute path, so one that has moved is made afresh.
    if ! grep -qsF "$venv" "$venv/bin/pip" || ! "$venv/bin/python" -I -c 'import pip' 2>/dev/null; then
        make_environment
    fi
    say "Installing dependencies"
    if [ "$1" = dev ]; then pins=--requirement; else pins=--constraint; fi
    "$venv/bin/python" -P -m pip install --quiet --disable-pip-version-check \
        "$pins" "$root/requirements-dev.txt" --editable "$root" >&2
    printf '%s\n' "$wanted" >"$stamp"
}

package_manager() {
    for manager in apt-get dnf pacman zypper apk brew; do
        if has "$manager"; then
            echo "$manager"
            return
        fi
    done
}

# package_for MANAGER NAME: the package that holds the program NAME.
package_for() {
    case "$1:$2" in
        apt-get:Xvfb | apk:Xvfb) echo xvfb ;;
        pacman:Xvfb) echo xorg-server-xvfb ;;
        brew:firefox-esr | dnf:firefox-esr | pacman:firefox-esr | apk:firefox-esr) echo firefox ;;
        zypper:firefox-esr) echo MozillaFirefox ;;
        brew:nodejs | brew:npm) echo node ;;
        *:Xvfb) echo xorg-x11-server-Xvfb ;;
        *) echo "$2" ;;
    esac
}

install_command() {
    case "$1" in
        apt-get) echo "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends$2" ;;
        dnf) echo "dnf install -y$2" ;;
        pacman) echo "pacman -S --needed --noconfirm$2" ;;
        zypper) echo "zypper --non-interactive install$2" ;;
        apk) echo "apk add$2" ;;
        brew) echo "brew install$2" ;;
    esac
}

agrees() {
    [ -t 0 ] || return 1
    printf '%s [y/N] ' "$1" >&2
    read -r answer || return 1
    case "$answer" in [yY] | [yY][eE][sS]) ;; *) return 1 ;; esac
}

# install_packages NAME...: asks before it uses sudo. Where it cannot install, it prints the command and fails.
install_packages() {
    manager=$(package_manager)
    if [ -z "$manager" ]; then
        say "Missing: $*. Install with your system's package manager, then run this again."
        return 1
    fi
    packages=
    for name in "$@"; do packages="$packages $(package_for "$manager" "$name")"; done
    install=$(install_command "$manager" "$packages")
    if [ "$(id -u)" = 0 ] || [ "$manager" = brew ]; then
        say "Installing$packages"
        sh -c "$install" >/dev/null
        return
    fi
    say "Missing:$packages. To install:"
    say "    sudo sh -c '$install'"
    has sudo && agrees "Run that now?" && sudo sh -c "$install" >&2
}

has_browser() {
    "$venv/bin/python" -P -c 'from revoir.system.browsers import find_browser; find_browser()' 2>/dev/null
}

ensure_browser() {
    # A browser that the user named is Revoir's to check: installing another would not mend it.
    if [ -n "${REVOIR_BROWSER:-}" ] || has_browser; then return; fi
    say "Found no Chrome, Chromium, Edge or Brave."
    # Ubuntu's Chromium is a Snap, which may not write to Revoir's home, and Homebrew no longer offers one.
    if ! uses_x || grep -qsi '^ID.*ubuntu' /etc/os-release; then
        say "Install Chrome, Edge or Brave from its maker's package, then run this again."
        return 1
    fi
    if has apt-get; then install_packages chromium fonts-liberation; else install_packages chromium; fi
}

# Installs ESLint, tsc and web-ext again whenever their pins change.
ensure_javascript_checks() {
    has npm || install_packages nodejs npm || return
    stamp="$root/node_modules/.revoir"
    wanted=$(cksum <"$root/package-lock.json")
    if [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then return; fi
    say "Installing the checks for JavaScript"
    (cd "$root" && npm ci --silent --no-audit --no-fund >&2) && printf '%s\n' "$wanted" >"$stamp"
}

uses_x() { [ "$(uname)" != Darwin ]; }
