# shellcheck shell=bash
# Snapshots: building them, the jails that start from them, and a stopped sandbox's time to live.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"
# shellcheck source=tests/e2e/tools/image.sh
source "$SOURCE/tests/e2e/tools/image.sh"

set_up_Snapshots() {
  mkdir -m 700 "$PADDOCK_HOME"
  echo 'files.snapshot = "base"' >~/p.toml
}

# Makes stdin the keys of the snapshot "base".
define() { cat <(echo '[snapshots.base]') - >"$PADDOCK_HOME/daemon.toml"; }

# within COMMAND... runs in a new jail of that snapshot.
within() { paddock run --rm -q -p ~/p.toml -- "$@"; }

count_builds() (
  shopt -s nullglob
  builds=("$PADDOCK_HOME"/snapshots/base/*/)
  echo "${#builds[@]}"
)

sandbox_names() { paddock ls --json | query "*sorted(r['name'] for r in rows)"; }

has_no_build() {
  exits 125 within true
  holds "$err" 'paddock snapshot build base'
}

# tags: root
Snapshots.TheSetUpIsPaidOnceUnderItsOwnProfile() {
  arrange start_upstream
  echo 'network.allow = ["allowed.example"]' >~/build.toml
  touch mine
  define <<END
profile = '$HOME/build.toml'
setup = '''
mkdir node_modules
curl -sS https://allowed.example/ >node_modules/dep
echo 1 >source
curl -sS -o /dev/null -w '%{http_code}' https://other.example/ >~/note
'''
END
  has_no_build
  paddock snapshot build base

  same "$(within cat node_modules/dep)" 'hello from allowed.example'
  same "$(within sh -c 'cat ~/note')" 403
  same "$(within ls)" $'node_modules\nsource'
  same "$(within curl -sS -o /dev/null -w '%{http_code}' https://allowed.example/)" 403

  # What one sandbox removes, the next still has, and so has a fork of that.
  within sh -c 'rm -r node_modules ~/note'
  paddock run -n box -p ~/p.toml -- mv source moved
  paddock fork box fork
  same "$(paddock resume fork -- sh -c 'echo * */*')" 'moved node_modules node_modules/dep'
  same "$(paddock resume fork -- sh -c 'cat ~/note')" 403
  same "$(upstream_saw 'len(rows)')" 1
  same "$(sandbox_names)" 'box fork'

  paddock snapshot rm base
  has_no_build
  same "$(paddock resume box -- cat moved node_modules/dep)" $'1\nhello from allowed.example'
  paddock rm box
  paddock rm fork
  becomes 0 count_builds
}

# tags: root
Snapshots.ATarballsTreeTakesTheHostsPlaceWithoutSetuidOrPipes() {
  small_root ~/tree cat ls
  echo image >~/tree/etc/mark
  chmod 4755 ~/tree/bin/cat
  mkfifo ~/tree/etc/pipe
  tar -czf ~/root.tgz -C ~/tree . -C / dev/null
  echo mine >file
  define <<END
from = '$HOME/root.tgz'
setup = 'cat /etc/mark >~/seen'
END
  paddock snapshot build base

  same "$(within cat /etc/mark)" image
  same "$(within sh -c 'cat ~/seen')" image
  same "$(within cat file)" mine
  same "$(within ls /bin)" $'cat\nls\nsh'
  same "$(within ls /usr/bin)" ''
  fails within sh -c 'echo x >/etc/mark'
  holds "$err" 'Read-only file system'
  same "$(find "$PADDOCK_HOME/snapshots" -perm /6000 -o -type p -o -type c)" ''

  # The system goes with its snapshot, and the host's does not take its place.
  paddock run -n box -p ~/p.toml -- ls
  paddock snapshot rm base
  same "$(find "$PADDOCK_HOME/snapshots" -name mark)" ''
  exits 125 paddock resume box
  holds "$err" 'paddock snapshot build base'
}

# tags: root
Snapshots.AnImagesLayersAreCheckedAndMergedWithinTheTree() {
  small_root ~/one ls printenv
  mkdir -p ~/outside ~/one/opt/{old,kept} ~/two/opt/{old,kept,link}
  touch ~/outside/f ~/one/opt/{old/a,kept/b,kept/c}
  ln -s ~/outside ~/one/opt/link
  touch ~/two/opt/{old/.wh..wh..opq,old/d,kept/.wh.b,link/.wh.f,link/g}
  oci_layout ~/image v1 ~/one ~/two

  define <<END
from = '$HOME/image'
tag = 'v2'
END
  exits 1 paddock snapshot build base
  matches "$err" $'set `tag` to one of: v1(\n|$)'

  sed -i "s/^tag = .*/tag = 'v1'/" "$PADDOCK_HOME/daemon.toml"
  paddock snapshot build base
  same "$(within printenv FROM_IMAGE)" yes
  same "$(within ls -A /opt)" $'kept\nlink\nold'
  same "$(within ls -A /opt/kept)" c
  same "$(within ls -A /opt/link)" g
  same "$(within ls -A /opt/old)" d
  same "$(ls -A ~/outside)" f

  lowest_layer=$(find ~/image/blobs -type f -size +100k)
  echo >>"$lowest_layer"
  exits 1 paddock snapshot build base
  holds "$err" damaged 'last good build'
}

# build_from FOLDER [TAG] builds the snapshot from a tarball of that folder.
build_from() {
  tar -cf ~/image.tar -C "$1" .
  printf "from = '%s'\ntag = '%s'\n" ~/image.tar "${2:-}" | sed "/''/d" | define
  paddock snapshot build base
}

# tags: root
Snapshots.AnImageMayComeAsOneTarball() {
  small_root ~/one cat printenv
  mkdir -p ~/two/etc
  echo upper >~/two/etc/mark
  tar -cf ~/one.tar -C ~/one .
  tar -czf ~/two.tgz -C ~/two .
  oci_layout ~/oci v1 ~/one ~/two
  saved_image ~/saved app:v1 ~/one.tar ~/two.tgz

  for form in oci saved; do
    exits 1 build_from ~/"$form" v2
    holds "$err" 'to one of: ' v1
    build_from ~/"$form" v1
    same "$(within sh -c 'cat /etc/mark; printenv FROM_IMAGE')" $'upper\nyes'
    becomes 1 count_builds
    same "$(find "$PADDOCK_HOME/snapshots" -name blobs -o -name one.tar)" ''
  done

  echo >>~/saved/one.tar
  exits 1 build_from ~/saved
  holds "$err" damaged
  ln -sf ~/one.tar ~/saved/one.tar
  exits 1 build_from ~/saved
  holds "$err" 'lies outside it'

  mkdir ~/wrapped
  mv ~/one ~/wrapped/rootfs
  exits 1 build_from ~/wrapped
  holds "$err" 'in the folder rootfs'
}

# tags: root
Snapshots.ALayerMayLeaveOutFoldersAndLinkToALowerFile() {
  small_root ~/one cat ls stat
  mkdir -p ~/one/opt/real ~/two/opt/{near,far,new} ~/outside ~/three/opt/out
  ln -s real ~/one/opt/near
  ln -s /opt/real ~/one/opt/far
  ln -s ~/outside ~/one/opt/out
  chmod 750 ~/one/opt/real
  touch ~/one/opt/real/{gone,kept} ~/two/opt/{near/a,near/.wh.gone,far/b} ~/three/opt/out/c
  odd=$'opt/"\xc3\xbc" link to\n\\'
  echo lower | tee ~/one/"$odd" >~/two/"$odd"
  ln ~/two/"$odd" ~/two/opt/new/twin
  tar -cf ~/two.tar -C ~/two --no-unquote "$odd" opt/{near/a,near/.wh.gone,far/b,new/twin}
  tar -f ~/two.tar --delete --no-unquote --no-wildcards "$odd"
  oci_layout ~/image v1 ~/one ~/two.tar
  define <<<"from = '$HOME/image'"
  paddock snapshot build base

  same "$(within ls -A /opt/real)" $'a\nb\nkept'
  same "$(within stat -c %F /opt/near /opt/far)" $'symbolic link\nsymbolic link'
  same "$(within stat -c %a /opt/real /opt/new)" $'750\n755'
  same "$(within sh -c 'cat /opt/new/twin; stat -c %h /opt/new/twin')" $'lower\n2'

  tar -cf ~/three.tar -C ~/three opt/out/c
  oci_layout ~/image v1 ~/one ~/three.tar
  exits 1 paddock snapshot build base
  holds "$err" '/opt/out leads to no folder of the image'
  same "$(ls -A ~/outside)" ''

  rm ~/one/"$odd"
  oci_layout ~/image v1 ~/one ~/two.tar
  exits 1 paddock snapshot build base
  holds "$err" '/opt/new/twin cannot be made a hard link'
}

# Replaces ~/root.tar, in one step, by a tree whose /etc/mark has that text.
pack() {
  echo "$1" >~/tree/etc/mark
  tar -cf ~/new.tar -C ~/tree .
  mv ~/new.tar ~/root.tar
}

a_build_has_failed() { paddock snapshot ls | grep 'ended with 1' >/dev/null; }

Snapshots.AScheduleRebuildsWhileJailsKeepTheirsAndAFailureKeepsTheLastGood() {
  small_root ~/tree cat sleep
  pack 1
  define <<END
from = '$HOME/root.tar'
every = '2s'
setup = '[ \$(cat /etc/mark) != bad ]'
END
  paddock snapshot build base
  paddock run -d -n old -p ~/p.toml -- sleep 200

  pack 2
  becomes 2 within cat /etc/mark
  pack bad
  eventually a_build_has_failed
  same "$(within cat /etc/mark)" 2

  # With the schedule gone, there stay the last good build and the one that a jail still sees.
  define <<<"from = '$HOME/root.tar'"
  kill_daemon
  paddock ls
  becomes 2 count_builds
  same "$(paddock exec old -- cat /etc/mark)" 1
  paddock stop old
  becomes 1 count_builds
  same "$(paddock resume old -- cat /etc/mark)" 2
}

Snapshots.AKilledDaemonLeavesNoHalfOfABuild() {
  define <<'END'
setup = '''
touch ~/begun
sleep 200
'''
END
  paddock snapshot build base &
  build=$!
  eventually compgen -G "$PADDOCK_HOME/snapshots/base/*/home/begun"
  kill_daemon
  fails wait "$build"

  same "$(sandbox_names)" ''
  becomes 0 count_builds
  has_no_build
}

take_away_all_ranges() {
  touch "$SCRATCH/ranges"
  mount --bind "$SCRATCH/ranges" /etc/subuid
  mount --bind "$SCRATCH/ranges" /etc/subgid
}

# Follows take_away_all_ranges.
grant_a_range() {
  echo tester:3000000:65536 >"$SCRATCH/ranges"
  cat /etc/passwd - >"$SCRATCH/passwd" <<<"tester:x:$OWNER::/:/bin/sh"
  mount --bind "$SCRATCH/passwd" /etc/passwd
}

skip_unless_a_range_can_be_granted() {
  [ "$(arrange id -u)" = 0 ] || skip 'only root can grant a range of ids'
}

# tags: root-only
Snapshots.ARootBuildLacksTheFilesThatAreForTheUnprivileged() {
  small_root ~/tree cat
  tar -cf ~/root.tar -C ~/tree .
  cat >~/build.toml <<'END'
[files.generate]
"/run/paddock/mine/a".text = "any "
"/run/paddock/mine/b" = { text = "user", when = "unprivileged" }
END
  define <<END
from = '$HOME/root.tar'
root = true
profile = '$HOME/build.toml'
setup = 'cat /run/paddock/mine/*'
END
  same "$(paddock snapshot build base)" 'any '
  same "$(jailed -p ~/build.toml -- 'cat /run/paddock/mine/*')" 'any user'
}

# tags: root
Snapshots.RootNeedsARangeOfIdsAndLeavesNothingOfItsOwn() {
  small_root ~/tree cat chmod chown id mknod mount stat
  tar -cf ~/root.tar -C ~/tree .
  define <<END
from = '$HOME/root.tar'
root = true
setup = '''
id -u >/etc/who
chown 42:42 /etc/who
stat -c %u /etc/who
chmod 4755 /bin/id
stat -c %a /bin/id
chmod 0 /etc/who
chmod g+s /etc
exec 2>/dev/null
mknod /etc/disk b 8 0 || echo no device
mount -t tmpfs none /tmp || echo no mount
echo 1 >/proc/sys/kernel/hostname || echo no setting
'''
END
  if ! is_root; then
    skip_unless_a_range_can_be_granted
    arrange take_away_all_ranges
    exits 1 paddock snapshot build base
    holds "$err" 'With one id only unprivileged set-up can work'
    arrange grant_a_range
  fi

  same_lines "$(paddock snapshot build base)" <<'END'
42
4755
no device
no mount
no setting
END
  same "$(within cat /etc/who)" 0
  differs "$(within id -u)" 0
  same "$(find "$PADDOCK_HOME/snapshots" -perm /6000 -o ! -uid "$(id -u)")" ''
}

Snapshots.AMistakeInItsDefinitionIsNamed() {
  define <<<'steup = "true"'
  exits 125 paddock snapshot build base
  holds "$err" steup setup

  define <<<'from = "/no/such.tar"'
  exits 1 paddock snapshot build base
  holds "$err" /no/such.tar
  exits 125 paddock snapshot build other
  holds "$err" 'no [snapshots.other]'
}

set_up_SlowBuild() { set_up_Snapshots; }

list_only_the_mirror() {
  mount -t tmpfs -o mode=755 none /etc/apt
  echo 'deb [trusted=yes] https://mirror.example/extra ./' >/etc/apt/sources.list
}

# It copies all of /usr.
# tags: slow
SlowBuild.AptInstallsIntoACopyOfTheHost() {
  if ! is_root; then
    skip_unless_a_range_can_be_granted
    arrange take_away_all_ranges
    arrange grant_a_range
  fi
  arrange start_web mirror.example
  arrange list_only_the_mirror
  serve apt mirror.example/extra
  define <<'END'
root = true
profile = "apt"
setup = '''
apt-get update
apt-get install -y extra
useradd -r svc
cp /var/log/dpkg.log /etc
'''
END
  paddock snapshot build base

  same "$(within grep -c 'status installed extra' /etc/dpkg.log)" 1
  starts "$(within git --version)" 'git version'
  exits 1 dpkg -s extra
}

Ttl.DeletesOnlyWhatHasBeenStoppedForThatLong() {
  echo 'limits.ttl = "2s"' >~/short.toml
  echo 'limits.ttl = "1d"' >~/long.toml
  paddock run -d -n busy -p ~/short.toml -- sleep 200
  paddock run -n later -p ~/long.toml -- true
  paddock run -n ended -p ~/short.toml -- true
  eventually not paddock log ended &>/dev/null
  same "$(sandbox_names)" 'busy later'

  # Time counts while no daemon runs, too.
  paddock stop busy
  kill_daemon
  sleep 2
  same "$(sandbox_names)" later
  same "$(find "$PADDOCK_HOME/sandboxes" -mindepth 1 -maxdepth 1 | wc -l)" 1
}
