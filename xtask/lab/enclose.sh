# shellcheck shell=bash
# Sourced by with-docker and with-kubernetes. Re-runs the calling script in private network, mount,
# PID and cgroup namespaces, so that an engine's bridges, firewall rules, mounts and cgroups never
# touch the machine, and all of its processes end with the script.

# Under v2, a cgroup passes its controllers down only while it has no process of its own.
divide() {
  local controller
  mkdir "$1/script"
  echo $$ >"$1/script/cgroup.procs"
  for controller in $(<"$1/cgroup.controllers"); do echo "+$controller" >"$1/cgroup.subtree_control"; done
}

if [[ -z ${LAB_DIR:-} ]]; then
  [[ $EUID == 0 ]] || { echo "${0##*/}: needs root" >&2; exit 2; }
  [[ $# -gt 0 ]] || { echo "usage: ${0##*/} COMMAND [ARG...]" >&2; exit 2; }
  if [[ -f /sys/fs/cgroup/cgroup.controllers && -d /run/systemd/system && -z ${LAB_SCOPE:-} ]]; then
    as_typed=()
    [[ $(systemd-run --help) != *--expand-environment* ]] || as_typed=(--expand-environment=no)
    LAB_SCOPE=1 exec systemd-run --scope --quiet --collect --property=Delegate=yes "${as_typed[@]}" -- "$0" "$@"
  fi
  LAB_DIR=$(mktemp -d /var/tmp/lab.XXXXXX)
  export LAB_DIR

  # One new cgroup beneath the caller's in each hierarchy, so that all an engine leaves can be removed.
  cgroups=()
  while IFS=: read -r id controllers path; do
    parent=/sys/fs/cgroup/${controllers#name=}${path%/}
    [[ $id == 0 && ! -f /sys/fs/cgroup/cgroup.controllers ]] || cgroups+=("$parent/${LAB_DIR##*/}")
  done </proc/self/cgroup
  [[ -z ${LAB_SCOPE:-} ]] || divide "$parent"
  # Under v1 a process that was left frozen does not die, and keeps its namespaces.
  # shellcheck disable=SC2317 # The trap calls it.
  thaw() {
    find "${cgroups[@]}" -name freezer.state -exec tee {} + <<<THAWED &>/dev/null || true
  }
  # shellcheck disable=SC2317 # The trap calls it.
  clean_up() {
    [[ -z ${lab:-} ]] || { kill -KILL "$lab" && wait "$lab"; } 2>/dev/null || true
    for _ in {1..25}; do
      thaw
      find "${cgroups[@]}" -depth -type d -exec rmdir {} + 2>/dev/null || true
      [[ -n $(ls -d "${cgroups[@]}" 2>/dev/null) ]] || break
      sleep 0.2
    done
    rm -rf "$LAB_DIR"
  }
  trap clean_up EXIT
  (
    for cgroup in "${cgroups[@]}"; do
      mkdir "$cgroup"
      if [[ $cgroup == /sys/fs/cgroup/cpuset/* ]]; then
        for file in cpuset.cpus cpuset.mems; do cat "$cgroup/../$file" >"$cgroup/$file"; done
      fi
      # The whole lab would otherwise weigh as much as one busy thread beside it.
      [[ ! -f $cgroup/cpu.shares ]] || echo 3072 >"$cgroup/cpu.shares"
      echo $BASHPID >"$cgroup/cgroup.procs"
    done
    set -- unshare --net --mount --pid --uts --fork --mount-proc --kill-child "$0" "$@"
    if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
      set -- bash -ec "$(declare -f divide); divide \"\$0\"; exec \"\$@\"" "${cgroups[0]}" "$@"
    fi
    exec unshare --cgroup "$@"
  ) <&0 &
  lab=$!
  status=0
  wait "$lab" || status=$?
  lab=
  exit "$status"
fi

# Mounted anew inside the cgroup namespace, each hierarchy is rooted at the lab's own cgroup:
# whatever an engine creates stays under the caller's limits.
mount -t sysfs sysfs /sys
if grep -q '^[1-9]' /proc/self/cgroup; then
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r id controllers _; do
    [[ $id == 0 ]] && continue
    dir=/sys/fs/cgroup/${controllers#name=}
    [[ $controllers == name=* ]] && controllers=none,$controllers
    mkdir "$dir" && mount -t cgroup -o "$controllers" cgroup "$dir"
  done </proc/self/cgroup
else
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
fi
mount -t tmpfs tmpfs /run
mount --make-rshared /
ip link set lo up

# await SECONDS LOG COMMAND...: polls COMMAND; on time-out shows the end of LOG and fails.
await() {
  local deadline=$((SECONDS + $1)) log=$2
  shift 2
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "${0##*/}: gave up waiting for: $*" >&2; tail -n 20 "$log" >&2; exit 1; }
    sleep 0.2
  done
}
