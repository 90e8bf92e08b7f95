# shellcheck shell=bash
# What a command in a jail sees and can do.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# tags: root
Jail.HasEveryNamespaceOfItsOwn() {
  for kind in user mnt pid net ipc uts cgroup; do
    inside=$(paddock run -- readlink "/proc/self/ns/$kind")
    starts "$inside" "$kind:"
    differs "$inside" "$(readlink "/proc/self/ns/$kind")"
  done
  same "$(paddock run -n box -- uname -n)" box
  same "$(jailed 'cat /proc/1/comm; echo /proc/[0-9]*')" $'paddock-init\n/proc/1 /proc/2'
}

# tags: root
Jail.HasNoPrivilege() {
  status=$(paddock run -- cat /proc/self/status)
  for set in CapInh CapPrm CapEff CapBnd CapAmb SigBlk SigIgn; do
    holds "$status" "$set:"$'\t0000000000000000'
  done
  holds "$status" $'NoNewPrivs:\t1' $'Seccomp:\t2'
  holds "$(paddock run -- cat /proc/1/status)" $'CapEff:\t0000000000000000'

  read -r inside outside count <<<"$(paddock run -- cat /proc/self/uid_map)"
  differs "$inside" 0
  differs "$outside" 0
  same "$count" 1

  exits 1 paddock run -- cat /proc/1/environ
  paddock run -- cat /proc/self/environ >/dev/null
}

# tags: root
Jail.StartedByRootHasAHostUidOfItsOwn() {
  paddock run -d -n a -- sleep 60
  paddock run -d -n b -- sleep 60
  first=$(paddock exec a -- cat /proc/self/uid_map)
  second=$(paddock exec b -- cat /proc/self/uid_map)
  if is_root; then
    differs "$first" "$second"
  else
    same "$first" "$second"
  fi
}

work_in_the_project() {
  cat old >new
  mkdir -p a/b
  mv old a/b/
  pwd >where
  git status -s
}

# tags: root
Jail.WritesTheProjectAsItsOwnerAndNothingElse() {
  echo before >old
  chmod 600 old
  umask 027
  jailed "$(script_of work_in_the_project)"
  same "$(cat new)" before
  same "$(cat where)" "$PWD"
  same "$(stat -c %F a/b/old)" 'regular file'
  same "$(stat -c %u:%g:%a new)" "$OWNER:640"

  for path in /usr/x /etc/x /x /dev/x /proc/sys/kernel/hostname; do
    exits 1 jailed "echo > $path"
    holds "$err" 'Read-only file system'
  done
  jailed 'for folder in /tmp /var/tmp /dev/shm ~; do echo > $folder/mine || exit; done'
  absent /dev/shm/mine ~/mine
}

# tags: root
Jail.SeesNoFileOutsideTheProject() {
  mkdir ~/.ssh ~/other
  echo secret | tee ~/.ssh/id ~/other/file "$SCRATCH/beside" inside
  ln -s ~/.ssh/id link
  same "$(jailed 'cat inside')" secret
  for path in '$HOME/.ssh/id' ../other/file ../../beside link /etc/shadow \
    '/proc/self/root/$HOME/.ssh/id' ../../state/paddock.db; do
    exits 1 jailed "cat $path"
    holds "$err" 'No such file'
  done
  same "$(jailed 'ls /dev | xargs')" \
    'fd full null ptmx pts random shm stderr stdin stdout tty urandom zero'
}

# tags: root
Jail.ShowsWhatTheProfileNames() {
  mkdir ~/docs ~/out
  echo text >~/docs/file
  cat >~/p.toml <<'END'
[files]
read = ["~/docs", "~/absent"]
write = ["~/out"]
END
  exits 1 jailed -p ~/p.toml -- 'cp ~/docs/file ~/out; echo > ~/docs/file'
  holds "$err" 'Read-only file system' 'left out of the jail'
  same "$(cat ~/out/file)" text
  same "$(cat ~/docs/file)" text
}

# tags: root
Jail.KeepsASubmountOfAReadOnlyFolderReadOnly() {
  mkdir -p ~/docs/inner ~/real
  echo text >~/real/file
  echo 'files.read = ["~/docs"]' >~/p.toml
  arrange mount --bind ~/real ~/docs/inner
  exits 1 jailed -p ~/p.toml -- 'cat ~/docs/inner/file; echo > ~/docs/inner/file'
  same "$out" text
  holds "$err" 'Read-only file system'
}

# tags: root
Jail.FollowsNoLinkThatTheAgentPlanted() {
  mkdir -p ~/.ssh ~/tools/x
  echo secret >~/.ssh/id
  echo 'files.read = ["data", "~/tools/x"]' >~/p.toml
  paddock run -n box -p ~/p.toml -- sh -c 'mv ~/tools ~/moved && ln -s /usr ~/tools'
  paddock resume box -- test -d ~/tools/x
  paddock resume box -- sh -c 'ln -s ~/.ssh data'
  exits 125 paddock resume box -- cat data/id
  holds "$err" 'is a link that the agent can change'
}

Jail.RefusesAProjectThatHoldsTooMuch() {
  for folder in ~ /; do
    exits 125 env -C "$folder" paddock run -- true
    holds "$err" 'too much to give an agent'
  done
  exits 125 env PADDOCK_HOME="$PWD/state" paddock run -- true
  holds "$err" "expose Paddock's state"

  mkdir -p sub/deep
  cd sub/deep
  same "$(paddock run -- git rev-parse --show-prefix)" sub/deep/
}

Jail.BuildsItsEnvironmentFromNothing() {
  environment=$(LEAK=1 SSH_AUTH_SOCK=/x TERM=vt100 paddock run -- env)
  holds "$environment"$'\n' $'TERM=vt100\n' HTTPS_PROXY=
  lacks "$environment" LEAK SSH_AUTH_SOCK PADDOCK_HOME KEY=
  same "$(paddock run -- ls /proc/self/fd 7</dev/null | xargs)" '0 1 2 3'
}

# tags: root
Jail.FiltersSystemCalls() {
  cat >~/expected <<'END'
fork ok
clone-user EPERM
clone3 ENOSYS
unshare-files ok
unshare-user EPERM
io_uring ENOSYS
keyctl EPERM
openat2 EINVAL
socket-inet ok
socket-route ok
socket-uevent EAFNOSUPPORT
socket-vsock EAFNOSUPPORT
socket-packet EAFNOSUPPORT
ioctl-size ENOTTY
ioctl-inject EPERM
ioctl-inject-wide EPERM
chmod-plain ok
chmod-setuid EPERM
create-setgid EPERM
mknod-setuid EPERM
END
  mapfile -t calls < <(cut -d' ' -f1 ~/expected)
  same_lines "$(paddock run -- probe "${calls[@]}")" <~/expected

  # Outside, the same calls get past: it is the filter that stops them.
  same_lines "$(probe clone3 ioctl-inject chmod-setuid socket-uevent)" <<'END'
clone3 EINVAL
ioctl-inject ENOTTY
chmod-setuid ok
socket-uevent ok
END
  if [ "$(uname -m)" = x86_64 ]; then
    exits $((128 + 31)) paddock run -- probe x32
  fi
}

Jail.IsUnderLandlockToo() {
  paddock run -n box -- true
  abi=$(paddock log --json box | query '[r["landlock"] for r in rows if r["kind"] == "jail.started"][0]')
  [ "$abi" != 0 ] || skip 'this kernel has no Landlock'

  # The mounts refuse all that Landlock does, so its layer is counted: a process may have 16.
  cat >layers_left.py <<'END'
import ctypes, struct
libc = ctypes.CDLL(None)
libc.prctl(38, 1, 0, 0, 0)
rules = struct.pack("Q", 1 << 11)
print(sum(libc.syscall(446, libc.syscall(444, rules, 8, 0), 0) == 0 for _ in range(99)))
END
  outside=$(python3 layers_left.py)
  same "$(paddock run -- python3 layers_left.py)" $((outside - 1))
}

wait_for_an_orphan_to_be_reaped() {
  orphan=$(
    sleep 0.01 >/dev/null &
    echo $!
  )
  for _ in $(seq 3000); do
    [ -e "/proc/$orphan" ] || exit 7
    sleep 0.01
  done
}

Jail.ReapsOrphansAndEndsWithItsCommand() {
  exits 7 jailed "$(script_of wait_for_an_orphan_to_be_reaped)"
  paddock run -- sh -c 'setsid sleep 1234 & nohup sleep 1234 &'
  finds_none pgrep -f '^sleep 1234'
  same "$(jailed 'for signal in KILL TERM STOP; do kill -$signal 1; done; echo alive')" alive
}

Jail.EndsAtItsTimeLimit() {
  echo 'limits.time = "300ms"' >~/short.toml
  echo 'limits.time = "1h"' >~/long.toml
  exits 124 jailed -p ~/short.toml -- "trap '' TERM; sleep 60"
  holds "$err" limits.time
  jailed -p ~/long.toml -- 'sleep 0.4'
}
