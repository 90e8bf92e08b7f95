# shellcheck shell=bash
# Sandboxes that lie over their snapshot's files, under a launcher that is root.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

SNAPSHOT='[snapshots.app]
setup = """
mkdir -p node_modules src/deep
head -c 8M /dev/urandom >node_modules/large
echo one >src/deep/a
echo two >b
date +%N >~/built
"""'

# As under systemd, the daemon has mounts of its own, which go when it does.
start_daemon_apart() {
  CREDENTIALS_DIRECTORY=$SCRATCH/secrets unshare --mount \
    setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$SCRATCH/etc/daemon.toml" 2>>"$SCRATCH/log" &
  eventually as 5001 ls &>/dev/null
}

restart_apart() {
  kill_service
  start_daemon_apart
}

# The launcher gets the capabilities that its unit leaves it.
restart_launcher() {
  local unit=$SOURCE/systemd/paddock-launcher.service.in capabilities
  capabilities=$(grep ^CapabilityBoundingSet "$unit" | grep -o 'CAP_[A-Z_]*' | sed s/CAP_/,+/)
  kill "$launcher"
  wait "$launcher" || true
  rm -f run/launcher.sock
  setpriv --bounding-set "-all$(tr -d '\n' <<<"${capabilities,,}")" \
    paddock launcher --listen "$SCRATCH/run/launcher.sock" --user daemon 2>>log &
  launcher=$!
  eventually test -S run/launcher.sock
}

set_up_Sharing() {
  set_up_Service
  launcher=$(jobs -l | awk '/paddock launcher/ { print $2 }')
  restart_launcher
  echo 'files.snapshot = "app"' >etc/offline.toml
  echo "$SNAPSHOT" >>etc/daemon.toml
  restart_apart
  as 5001 snapshot build app
  as 5001 run -n a -p offline -- true
}

skip_where_snapshots_are_copied() {
  ! grep -qE 'no idmapped mounts of an overlay|cannot create a overlay' "$1" ||
    skip 'this kernel cannot give a jail an overlay here'
}

in_box() { as 5001 resume "$1" -- sh -ec "$2"; }
count_in() { find "$1" -mindepth 1 -maxdepth 1 -type d | wc -l; }
megabytes_in() { du -smxc "$@" | awk 'END { print $1 }'; }

change_much() {
  in_box a 'python3 -c "import os; os.rename(\"src\", \"lib\")"
    echo more >>lib/deep/a; chmod 600 lib/deep/a; rm b'
}

Sharing.ASandboxTakesTheRoomOfItsChangesAndChangesNoOther() {
  skip_where_snapshots_are_copied log
  change_much
  same "$(in_box a 'ls; cat lib/deep/a')" $'lib\nnode_modules\none\nmore'
  same "$(as 5002 run -n b -p offline -- sh -c 'ls; cat src/deep/a')" $'b\nnode_modules\nsrc\none'
  same "$(megabytes_in state/sandboxes state/layers)" 1

  disk_of_caller() { api_as 5001 /v1/disk | query "rows[0]['bytes'] >> 20"; }
  same "$(disk_of_caller)" 0
  in_box a 'echo >>node_modules/large'
  same "$(disk_of_caller)" 8

  as 5001 rm a
  as 5002 rm b
  same "$(count_in state/layers) $(count_in state/sandboxes)" '0 0'
  lacks "$(cat /proc/self/mounts)" "$SCRATCH/state"
}

# On any kernel, be the files shared or copied.
Sharing.DiffForkExportAndUndoSeeTheWholeTreeAfterARestart() {
  change_much
  # What a reboot leaves: no mount on either side.
  for view in state/sandboxes/*/{home,workspace}; do
    if mountpoint -q "$view"; then umount "$view"; fi
  done
  restart_apart

  holds "$(as 5001 diff a)" '+more' '-two'
  as 5001 fork a forked
  as 5001 export a a.paddock
  as 5001 import -n imported -p offline a.paddock
  for name in forked imported; do
    same "$(in_box "$name" 'ls . node_modules | xargs; cat lib/deep/a')" \
      $'.: lib node_modules node_modules: large\none\nmore'
  done
  as 5001 undo a --to start
  same "$(in_box a 'ls; cat b src/deep/a')" $'b\nnode_modules\nsrc\ntwo\none'
}

Sharing.ANewDaemonSeesWhatARunningJailWrites() {
  as 5001 resume -d a -- sleep 200
  restart_apart
  lacks "$(as 5001 diff a)" fresh
  as 5001 exec a -- sh -c 'echo fresh >>b'
  holds "$(as 5001 diff a)" '+fresh'
}

Sharing.ANewLauncherTakesTheOverlayThatTheDaemonHas() {
  skip_where_snapshots_are_copied log
  lacks "$(as 5001 diff a)" fresh
  umount state/sandboxes/*/{home,workspace}
  restart_launcher
  in_box a 'echo fresh >>b; echo new >c'
  holds "$(as 5001 diff a)" '+fresh' '+new'
}

Sharing.ABuildStaysForAsLongAsASandboxLiesOnIt() {
  skip_where_snapshots_are_copied log
  first=$(in_box a 'cat ~/built')
  as 5001 snapshot build app
  restart_apart
  as 5001 snapshot build app
  becomes 2 count_in state/snapshots/app
  same "$(in_box a 'cat ~/built')" "$first"
  differs "$(as 5001 run --rm -p offline -- sh -c 'cat ~/built')" "$first"

  as 5001 rm a
  becomes 1 count_in state/snapshots/app
}

Sharing.ARestoreBringsBackTheLayersAndWhatLiesBeneath() {
  skip_where_snapshots_are_copied log
  change_much
  in_box a 'rm -r node_modules; mkdir node_modules; touch node_modules/new'
  look='find . ~/built -printf "%p %y %m\n" | sort; cat lib/deep/a ~/built'
  before=$(in_box a "$look")
  paddock backup --state state backup

  kill_service
  restart_launcher
  mv state lost
  paddock restore --state state backup
  start_daemon_apart
  same "$(in_box a "$look")" "$before"
  same "$(as 5002 run -n b -p offline -- cat b)" two
}

Sharing.FilesThatCannotBeMountedAreNotTakenForDeleted() {
  skip_where_snapshots_are_copied log
  umount state/sandboxes/*/{home,workspace}
  layer=$(echo state/layers/*/workspace/upper)
  # The launcher mounts nothing that is not the daemon's own.
  chown root "$layer"
  restart_apart
  refused 'has not mounted' as 5001 export a a.paddock
  refused "is not the daemon's" as 5001 resume a -- true

  chown daemon "$layer"
  same "$(in_box a 'cat b')" two
  same "$(as 5001 diff a)" ''
}

RootsOwn.SandboxesShareASnapshotWhichCanBeRemoved() {
  mkdir -m 700 "$PADDOCK_HOME"
  echo "$SNAPSHOT" >"$PADDOCK_HOME/daemon.toml"
  echo 'files.snapshot = "app"' >~/p.toml
  paddock snapshot build app
  paddock run -n a -p ~/p.toml -- sh -c 'echo more >>b'
  skip_where_snapshots_are_copied "$PADDOCK_HOME/daemon.log"
  same "$(megabytes_in "$PADDOCK_HOME"/{sandboxes,layers})" 1

  first=$(paddock resume a -- sh -c 'cat ~/built')
  paddock snapshot rm app
  kill_daemon
  paddock snapshot build app
  same "$(paddock resume a -- sh -c 'cat b ~/built')" $'two\nmore\n'"$first"
  paddock rm a
  becomes 1 count_in "$PADDOCK_HOME/snapshots/app"
}

Sharing.OnlyASandboxsChangesCountAgainstADiskQuota() {
  skip_where_snapshots_are_copied log
  sed -i 's/^user = "5001"/&\nmax_disk = "6MiB"/' etc/daemon.toml
  reload ok
  as 5001 run -n b -p offline -- test -s node_modules/large
  exits 137 in_box b 'head -c 3M /dev/urandom | tee c >d; sleep 200'
  holds "$err" max_disk
}
