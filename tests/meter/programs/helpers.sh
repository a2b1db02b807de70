# shellcheck shell=bash
# What the scripts of the tests share.

# Repeats a command until it succeeds, for up to a minute.
eventually() {
  local end=$((SECONDS + 60))
  until "$@" 2>/dev/null; do
    ((SECONDS < end)) || { echo "never true: $*" >&2 && return 1; }
    sleep 0.05
  done
}

# Whether the process whose id is in a file is stopped, alive and not stopped, or neither.
stopped() { [[ -s $1 ]] && grep -q '^State:.T' "/proc/$(<"$1")/status"; }
running() { [[ -s $1 ]] && grep -q '^State:.[RSD]' "/proc/$(<"$1")/status"; }
ended() { [[ -s $1 ]] && ! stopped "$1" && ! running "$1"; }

# The address that a collector printed to a file.
address() { eventually grep -o '127.0.0.1:[0-9]*' "$1"; }

# A terminal of the test's own, what is typed on it, and what it shows.
terminal() { tmux -u -f /dev/null -S tmux.socket "$@"; }
open_terminal() {
  trap 'terminal capture-pane -p >&2; terminal kill-server' EXIT
  terminal new-session -d -x 100 -y 24 'bash --norc'
}
press() { terminal send-keys "$@"; }
on_screen() { local screen && screen=$(terminal capture-pane -p) && grep -q -- "$1" <<<"$screen"; }
off_screen() { local screen && screen=$(terminal capture-pane -p) && ! grep -q -- "$1" <<<"$screen"; }
shows() { eventually on_screen "$1"; }
