# shellcheck shell=bash
# Finding what a jail has left behind.

# A pgrep for which it is no failure to find none.
processes() { pgrep "$@" || [ $? = 1 ]; }

# Those of other tests vanish during the search, which find takes for an error.
jail_cgroups() { find /sys/fs/cgroup -path "*/${SCRATCH##*/}/*" -type d 2>/dev/null || true; }

# Prints the processes, folders and cgroups of all jails.
remains_of_jails() {
  processes -l paddock-init || return
  find "$PADDOCK_HOME/sandboxes" -mindepth 1 || return
  jail_cgroups
}

becomes_bare() { becomes '' remains_of_jails; }

# settled COMMAND... prints what the command does, once that has stayed the same for a moment.
settled() {
  local earlier latest
  latest=$("$@")
  for _ in {1..100}; do
    earlier=$latest
    sleep 0.3
    latest=$("$@")
    [ "$latest" != "$earlier" ] || break
  done
  same "$latest" "$earlier"
  echo "$latest"
}
