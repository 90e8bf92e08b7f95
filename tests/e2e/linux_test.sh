# shellcheck shell=bash
# What programs expect of any Linux, and find in a jail too.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

calls() { python3 -c "$(cat "$SOURCE/tests/e2e/relayed_calls.py")" "$1"; }
calls_in_a_jail() { paddock run -- python3 -c "$(cat "$SOURCE/tests/e2e/relayed_calls.py")" "$1"; }
setid_files() { find . -type f -perm /6000; }

Linux.KnowsRoot() {
  same "$(paddock run -- id root)" 'uid=0(root) gid=0(root) groups=0(root)'
  differs "$(paddock run -- id -un)" root
}

# tags: root
Linux.AnswersOpenat2AndChmodAsTheKernelDoes() {
  (mkdir ~/outside && cd ~/outside && calls ordinary) >~/expected
  holds "$(cat ~/expected)" 'read inner' 'escape EXDEV' 'create 640' 'lchmod 2770'
  same_lines "$(calls_in_a_jail ordinary)" <~/expected
  # Init then sees renames too.
  rm -r tree
  echo "API_TOKEN=$KEY" >.env
  same_lines "$(calls_in_a_jail ordinary)" <~/expected
}

# tags: root
Linux.LetsNoSetuidOrSetgidFileReachTheHost() {
  same_lines "$(calls_in_a_jail guarded)" <<'END'
create-setuid EPERM
create-setgid EPERM
unnamed-setuid EPERM
create-as-init ENOSYS
chmod EPERM
fchmod EPERM
chmod-link EPERM
chmod-descriptor EPERM
chmod-as-init EPERM
proc ENOSYS
magic ENOSYS
pipe ENOSYS
END
  same "$(calls_in_a_jail changing)" 'chmod-ok chmod-refused open-ok open-refused'
  same "$(setid_files)" ''

  mkdir ~/outside
  cd ~/outside
  same "$(calls guarded | cut -d' ' -f2 | sort -u)" ok
  holds "$(setid_files)" ./plain
}

Linux.OpensNothingForAProgramThatHasConfinedItself() {
  python3 -c 'import ctypes; exit(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 1)' ||
    skip 'the kernel has no Landlock'
  same "$(calls_in_a_jail confined)" $'before ok\nafter ENOSYS'
}

work_in_shared_folders() {
  git init -q --shared=group shared
  echo text >shared/file
  git -C shared add file
  git -C shared -c user.name=A -c user.email=a@test.example commit -qm first
  chmod u+w team
  mkdir team/sub
  cp -a team copy
  python3 -c 'import shutil; shutil.copytree("team", "tree")'
  mkdir unpacked
  tar -c team | tar -xpC unpacked
}

# tags: root
Linux.WorksInSetgidFolders() {
  mkdir -m 2775 team
  jailed "$(script_of work_in_shared_folders)"
  same "$(stat -c %a shared/.git/objects copy tree unpacked/team | sort -u)" 2775
  same "$(setid_files)" ''
}

ask_own_servers() {
  python3 -m http.server -b :: 8000 >/dev/null 2>&1 &
  until curl -so /dev/null http://127.0.0.1:8000/; do sleep 0.05; done
  for host in localhost app.localhost 127.0.0.1 127.0.0.5 0.0.0.0 '[::1]' '[::]'; do
    curl -fsS "http://$host:8000/page"
    curl -fsS --noproxy '' "http://$host:8000/page"
    curl -fsS --noproxy '' --proxytunnel "http://$host:8000/page"
  done
  curl -fsS -H 'Host: site.example' http://127.0.0.5:8000/page
}

Linux.ReachesItsOwnServerAtAnyLoopbackAddress() {
  echo own >page
  same "$(jailed -n box -- "$(script_of ask_own_servers)" | uniq -c | xargs)" '22 own'
  never_logged box refused
}

Linux.NeverTakesTheHostsLoopbackForItsOwn() {
  echo hosts >page
  python3 -m http.server -b :: 8000 &
  eventually curl -sf -o /dev/null http://127.0.0.1:8000/page
  echo 'network.private = ["127.0.0.0/8", "::1"]' >~/private.toml
  paddock run -d -n box --allow '*:8000' -p ~/private.toml -- sleep 100
  for host in localhost 127.0.0.1 127.0.0.5 0.0.0.0 '[::1]' '[::ffff:127.0.0.1]'; do
    proxied=(paddock exec box -- curl -sS --noproxy '' "http://$host:8000/page")
    holds "$("${proxied[@]}")" "no answer from the jail's own loopback"
    exits 56 "${proxied[@]}" --proxytunnel
  done
  same "$(paddock run --forward 8000 -- curl -sS --noproxy '' http://127.0.0.1:8000/page)" hosts
}

# describe_terminal FOLDER COLUMNS
describe_terminal() { printf 'made-up|a terminal,\n\tcols#%s,\n' "$2" | tic -o "$1" -; }
# shellcheck disable=SC2120 # the options are optional
columns_inside() { TERM=made-up paddock run "$@" -- infocmp -1; }

Linux.BringsTheTerminalsDescription() {
  exits 1 columns_inside
  describe_terminal ~/listed 71
  holds "$(TERMINFO_DIRS=/none:~/listed columns_inside)" cols#71
  describe_terminal ~/.terminfo 72
  holds "$(columns_inside)" cols#72
  describe_terminal ~/named 73
  holds "$(TERMINFO=~/named columns_inside)" cols#73

  echo 'personal.enabled = false' >~/plain.toml
  exits 1 columns_inside -p ~/plain.toml

  # Neither a link that the jail could have made nor a file of another kind is followed.
  mkdir m
  ln -s ~/named/m/made-up m/made-up
  holds "$(TERMINFO=$PWD columns_inside)" cols#72
  echo private >~/named/m/made-up
  holds "$(TERMINFO=~/named columns_inside)" cols#72
}

Linux.BringsAnEditorThatCanWorkAndNamesOneThatCannotOnce() {
  export EDITOR='sed -i s/a/b/' VISUAL='code --wait' PAGER=/nowhere/most
  # shellcheck disable=SC2016 # for the jail's shell
  show=(sh -c 'echo "$EDITOR,$VISUAL,$PAGER"')
  exits 0 paddock run -- "${show[@]}"
  same "$out" 'sed -i s/a/b/,,'
  holds "$err" 'your VISUAL, since code needs your desktop' 'PAGER, since /nowhere/most is not in'
  exits 0 paddock run -- "${show[@]}"
  lacks "$err" VISUAL

  echo 'env.EDITOR = "ed"' >~/own.toml
  same "$(paddock run -p ~/own.toml -- "${show[@]}")" 'ed,,'
  echo 'personal.enabled = false' >~/plain.toml
  same "$(paddock run -p ~/plain.toml -- "${show[@]}")" ',,'
}

# tags: root
Linux.ShowsItsOwnCgroupAndNoOther() {
  if ! "$HAS_CGROUPS"; then
    exits 1 paddock run -- test -e /sys/fs/cgroup
    return
  fi
  echo 'limits.memory = "512MiB"' >~/small.toml
  paddock run -d -n other -- sleep 100
  paddock run -d -n box -p ~/small.toml -- sleep 100
  limit=$(paddock exec box -- find /sys/fs/cgroup -name memory.max -o -name memory.limit_in_bytes)
  same "$(paddock exec box -- cat "$limit")" $((512 << 20))
  exits 1 paddock exec box -- tee "$limit" <<<$((600 << 20))
  holds "$err" 'Read-only'
  same "$(paddock exec box -- find /sys/fs/cgroup -mindepth 2 -type d)" ''
  same "$(paddock exec box -- find /sys/fs/cgroup -path '*/cpuset/*')" ''
}

# tags: root-only full
Linux.NodeAndJavaReadTheMemoryLimit() {
  "$HAS_CGROUPS" || skip 'jails get no cgroups here'
  echo 'limits.memory = "512MiB"' >~/small.toml
  same "$(paddock run -p ~/small.toml -- node -p 'process.constrainedMemory()')" $((512 << 20))
  matches "$(paddock run -p ~/small.toml -- java -XX:+PrintFlagsFinal -version)" \
    " MaxHeapSize += $((128 << 20)) "
}

Linux.HasFedorasTrustStoreWhereTheHostHas() {
  [ -e /etc/pki/ca-trust ] || exits 1 paddock run -- test -e /etc/pki/java/cacerts
  mkdir -p ~/etc/pki/{ca-trust,tls/private}
  echo private >~/etc/pki/tls/private/host.key
  arrange mount -t overlay overlay -o "lowerdir=$HOME/etc:/etc" /etc
  paddock run -d -n box -- sleep 100
  for bundle in tls/cert.pem tls/certs/ca-bundle.crt ca-trust/source/anchors/paddock.pem; do
    paddock exec box -- cmp "/etc/pki/$bundle" /etc/ssl/certs/ca-certificates.crt
  done
  paddock exec box -- cmp /etc/pki/java/cacerts /etc/ssl/certs/java/cacerts
  exits 1 paddock exec box -- test -e /etc/pki/tls/private
}
