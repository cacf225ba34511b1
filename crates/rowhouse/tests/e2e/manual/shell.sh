# shellcheck shell=bash
# What a page's script has at hand. It runs in an empty home, where `.typed` is the answer to any prompt.
set -eo pipefail
exec >&2

rowhouse() { timeout 120 rowhouse "$@"; }
curl() { command curl --fail-with-body --silent --show-error --max-time 120 "$@"; }

# OpenSSH takes the home from the user's account, and not from $HOME.
export GIT_SSH_COMMAND="ssh -F $HOME/.ssh/rowhouse -i $HOME/.ssh/id_ed25519 -o IdentitiesOnly=yes -o BatchMode=yes \
  -o UserKnownHostsFile=$HOME/.ssh/known_hosts -o StrictHostKeyChecking=accept-new"
ssh() { eval "timeout 120 $GIT_SSH_COMMAND" '"$@"' </dev/null; }
scp() { eval "timeout 120 ${GIT_SSH_COMMAND/ssh/scp}" '"$@"'; }

# A command that must succeed.
try() {
  printf '\n$ %s\n' "$1"
  eval "$1" <"$HOME/.typed"
}

# A command that does not end: it must print something, and then still run. A server gets a folder and port of its own.
begin() {
  printf '\n$ %s\n' "$1"
  local line group
  mkfifo printed
  set -m
  (
    unset -f rowhouse
    case $1 in *'rowhouse up'*) export ROWHOUSE_DATA=$HOME/own ROWHOUSE_LISTEN=127.0.0.1:0 ROWHOUSE_SSH_LISTEN=off ;; esac
    # So that this shell outlasts the signal, and waits for the command.
    trap : TERM
    eval "$1"
  ) >printed </dev/null &
  group=$!
  set +m
  exec 3<printed
  read -r -t 120 line <&3 || line=
  kill -TERM -- "-$group"
  cat <&3 >/dev/null
  wait "$group" || true
  rm printed
  [ -n "$line" ]
}

# Prints a page's Nth block in some language.
block() {
  awk -v start="\`\`\`$2" -v wanted="$3" '/^```/ { inside = $0 == start && ++seen == wanted; next } inside' "$DOCS/$1"
}

# Prints the id of the first of a list, such as `first inbox`.
first() { rowhouse "$@" --json | jq -er '.[0].id'; }
