# shellcheck shell=bash
# The limits of a profile, and what `doctor` says that the host can enforce.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

limit() { echo "limits.$1" >~/p.toml; }

keep_asking_the_neighbour() {
  for _ in $(seq 4000); do
    paddock exec neighbour -- true
    [ ! -e ~/over ] || break
    sleep 0.05
  done
}

run_limited() { paddock run --rm -p ~/p.toml -- bash -c "$1" >~/stdout; }

# limited_exits STATUS[|STATUS] SCRIPT runs the script under the limit, while a neighbouring jail is
# asked again and again. The script's output is left in ~/stdout and $err.
limited_exits() {
  paddock run -d -n neighbour -- sleep 200
  keep_asking_the_neighbour &
  attempt run_limited "$2"
  [[ $code =~ ^($1)$ ]] || mismatch "status $1" "status $code" "  stderr: $err"
  touch ~/over
  wait $!
  rm ~/over
  paddock rm -f neighbour
}

# Where there are no cgroups, the promise to test is the refusal.
refuses_to_start_for() {
  limited_exits 125 'touch ran'
  holds "$err" "cannot enforce $1"
  absent ran
}

# tags: root
Limits.AMemoryHogIsKilled() {
  limit 'memory = "100M"'
  if ! $HAS_CGROUPS; then
    refuses_to_start_for limits.memory
    return
  fi
  limited_exits 137 "python3 -c 'bytes([1]) * (400 << 20)'"
  holds "$err" 'limits.memory (100 MiB) was reached'
  limited_exits 0 "python3 -c 'bytes([1]) * (40 << 20)'"
}

# The ulimit bounds it, should Paddock not.
fork_bomb() {
  ulimit -u 500
  exec python3 -c '
import os, time
for _ in range(6000):
    try:
        os.fork()
    except OSError:
        time.sleep(0.01)'
}

be_thirty_processes() {
  for _ in $(seq 29); do
    sleep 0.3 &
  done
  wait
}

# tags: root
Limits.AForkBombIsEnded() {
  limit 'pids = 30'
  if ! $HAS_CGROUPS; then
    refuses_to_start_for limits.pids
    return
  fi
  limited_exits 137 "$(script_of fork_bomb)"
  holds "$err" 'limits.pids (30) was reached: the jail kept at it'
  limited_exits 0 "$(script_of be_thirty_processes)"
  same "$err" ''
}

cpu_cgroup_of() { sed -nE 's/^[0-9]+:cpu(,cpuacct)?://p' "/proc/$(pgrep "$1")/cgroup"; }

# tags: root
Limits.CpuIsThrottledBeneathTheLaunchersOwnCgroup() {
  limit 'cpus = 0.1'
  if ! $HAS_CGROUPS; then
    refuses_to_start_for limits.cpus
    return
  fi
  paddock run -d -n box -p ~/p.toml -- timeout 60 sh -c 'while :; do :; done'
  cgroup=$(cpu_cgroup_of paddock-init)
  same "$(dirname "$cgroup")" "$(cpu_cgroup_of paddock-launch)"
  same "$(cat "/sys/fs/cgroup/cpu$cgroup/cpu.cfs_quota_us")" 10000
  eventually grep -q 'nr_throttled [1-9]' "/sys/fs/cgroup/cpu$cgroup/cpu.stat"
  paddock stop -f box
  absent "/sys/fs/cgroup/cpu$cgroup"
}

# tags: root
Limits.DefaultsAreEnforcedOrReported() {
  exits 0 paddock run -n box -- true
  unenforced=$(paddock log box | grep -o 'unenforced=[^ ]*')
  if $HAS_CGROUPS; then
    same "$unenforced" 'unenforced=[]'
    lacks "$err" 'the defaults of'
  else
    same "$unenforced" 'unenforced=["limits.memory","limits.pids"]'
    starts "$err" 'paddock: the defaults of limits.memory and limits.pids'
  fi
}

# Writes on, also when a write fails.
fill_the_folder() {
  for n in $(seq 300); do
    head -c 1M /dev/zero >"fill.$n" || true
    sleep 0.01
  done 2>/dev/null
  sleep 60
}

Limits.ADiskFillerIsEnded() {
  limit 'disk = "20M"'
  # The user's own files do not count.
  head -c 30M /dev/zero >before
  for folder in . '$HOME' /tmp; do
    limited_exits 137 "cd $folder || exit; $(script_of fill_the_folder)"
    holds "$err" 'limits.disk (20 MiB) was reached'
    rm -f fill.*
  done

  # Killed, or ended by SIGXFSZ just before.
  limited_exits '137|153' 'head -c 200M /dev/zero >big'
  holds "$err" limits.disk
  same "$(stat -c %s big)" $((20 << 20))
  rm big

  limited_exits 0 'head -c 15M /dev/zero >fits; sleep 0.6'
  same "$err" ''
}

fill_locked_folders() {
  for folder in 1 2 3; do
    mkdir "$folder"
    exec 3>"$folder/file"
    chmod 0 "$folder"
    head -c 4M /dev/zero >&3
  done
  sleep 60
}

# tags: root
Limits.FilesInALockedFolderCountAndAFullCacheLocksNobodyOut() {
  limit 'disk = "10M"'
  limited_exits 137 "$(script_of fill_locked_folders)"
  holds "$err" limits.disk
  same "$(stat -c %a 1)" 0

  echo 'files.cache = ["~/c"]' >>~/p.toml
  limited_exits 137 'head -c 6M /dev/zero | tee ~/c/a >~/c/b; sleep 60'
  limited_exits 0 'sleep 0.6'
}

Limits.InputThatIsNotReadDoesNotPileUp() {
  paddock run -d -n box -- sleep 60
  head -c 1M /dev/zero >piece
  replies=''
  for _ in $(seq 12); do
    attempt api /v1/sandboxes/box/processes/1/input -m 0.5 --data-binary @piece
    replies+=$out
  done
  holds "$replies" 'has not read its earlier input'
}

Limits.AnOutputFloodIsEnded() {
  limit 'output = "1M"'
  limited_exits 137 'timeout 60 yes; sleep 60'
  same "$(stat -c %s ~/stdout)" $((1 << 20))
  holds "$err" 'limits.output (1 MiB) was reached'
  limited_exits 0 'head -c 1M /dev/zero; sleep 0.2'
  same "$(stat -c %s ~/stdout)" $((1 << 20))
}

flood_when_told() {
  echo ready
  until [ -e go ]; do sleep 0.02; done
  head -c 500M /dev/zero
  touch flooded
  sleep 60
}

# tags: root
Limits.AFloodThatNobodyReadsTakesNoMemoryAndAStoppedOnlookerHoldsNothingUp() {
  paddock run -d -n box -- bash -c "$(script_of flood_when_told)"
  paddock attach box >seen &
  becomes ready cat seen
  kill -STOP $!
  touch go
  eventually test -e flooded

  # Only root may look at init's descriptors.
  if is_root; then
    mapfile -t logs < <(find "/proc/$(pgrep -o paddock-init)/fd" -lname '/memfd:*')
    compare "${#logs[@]}" -gt 0
    for log in "${logs[@]}"; do
      compare "$(stat -Lc %b "$log")" -lt 8192
    done
  fi
}

print_for_four_seconds() {
  for _ in $(seq 40); do
    echo
    sleep 0.1
  done
}

Limits.AnIdleJailIsEndedAndABusyOneIsNot() {
  limit 'idle = "500ms"'
  limited_exits 124 'sleep 60'
  holds "$err" limits.idle

  limit 'idle = "3s"'
  limited_exits 0 "$(script_of print_for_four_seconds)"
  limited_exits 0 'timeout 4 sh -c "while :; do :; done"; true'
}

# tags: root
Limits.DoctorReportsEachLayerAndTheFixForWhatIsMissing() {
  report=$(paddock doctor)
  for layer in namespaces files privileges seccomp network 'other ports'; do
    holds "$report" "ok       $layer"
  done
  if $HAS_CGROUPS; then
    holds "$report" 'ok       limits.memory'
    lacks "$report" 'fix: '
  else
    holds "$report" 'MISSING  limits.memory' 'fix: '
  fi
  same "$(paddock ls --json)" ''
}

# tags: root
Limits.DoctorRecognisesAppArmorsRestriction() {
  # The restriction is imitated: its sysctl appears, and mounts over /proc make a jail fail.
  mkdir ~/kernel
  echo 1 >~/kernel/apparmor_restrict_unprivileged_userns
  echo 65534 >~/kernel/overflowuid
  arrange mount --bind ~/kernel /proc/sys/kernel
  exits 1 paddock doctor
  holds "$out" 'MISSING  jail'
  if ! is_root; then
    holds "$out" '/bin/paddock" flags=(unconfined) { userns, }' apparmor_parser
  fi
}
