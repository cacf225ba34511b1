#!/bin/sh
# People and models type `sudo` by habit. They are root already, so this only runs the command.
while :; do
    case ${1-} in
    -E | -H | -n | -S | --preserve-env | --set-home | --non-interactive) shift ;;
    -i | -s) if [ $# -gt 1 ]; then shift; else exec "${SHELL:-/bin/sh}"; fi ;;
    -v | -k) exit 0 ;;
    --) shift && break ;;
    -*) echo "sudo: $1 means nothing in this box, where all programs run as root. Leave it out." >&2 && exit 1 ;;
    *) break ;;
    esac
done
[ $# -gt 0 ] || { echo "usage: sudo COMMAND" >&2 && exit 1; }
exec env "$@"
