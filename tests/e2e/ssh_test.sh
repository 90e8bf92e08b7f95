# shellcheck shell=bash
# An SSH key that stays outside the jail, and what the daemon signs with it.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

DENIED='Permission denied (publickey)'

# An sshd that is not root needs nothing of the host's, and logs in only its own account.
add_account_and_names() {
  local account=${OWNER%:*}
  if is_root; then account=4242; fi
  install -d -o "$account" "$SCRATCH/server"
  cat >"$SCRATCH/passwd" <<END
root:x:0:0::/:/bin/sh
git:x:$account:$account::$SCRATCH/server:/bin/sh
END
  mount --bind "$SCRATCH/passwd" /etc/passwd
  echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start # of the test's own namespace
  printf '%s\n' '127.0.0.2 git.example' '127.0.0.3 rival.example' >>"$SCRATCH/hosts"
}

set_up_Ssh() {
  arrange add_account_and_names
  mkdir -m 700 ~/.ssh
  new_key ~/.ssh/id ed25519
  commit_something
  key_from 'file:~/.ssh/id'
}

# Two real servers accept the user's key and may be reached. Only git.example is the credential's.
start_servers() {
  as_git git init -q --bare "$SCRATCH/server/repo"
  serve git.example 22 ed25519
  serve rival.example 22 ed25519
}

as_git() {
  if is_root; then
    setpriv --reuid 4242 --regid 4242 --clear-groups env -C / HOME=/ "$@"
  else
    "$@"
  fi
}

# new_key FILE KEY_TYPE...
new_key() {
  ssh-keygen -q -N '' -f "$1" -t "${@:2}"
  cat "$1.pub" >>"$SCRATCH/authorized"
}

# serve HOST PORT KEY_TYPE...
serve() {
  local key=$SCRATCH/server/$1-$2 name=$1
  [ "$2" = 22 ] || name="[$1]:$2"
  as_git ssh-keygen -q -N '' -f "$key" -t "${@:3}"
  as_git /usr/sbin/sshd -f /dev/null -h "$key" -E "$key.log" -o "ListenAddress=$1:$2" \
    -o "PidFile=$key.pid" -o StrictModes=no -o "AuthorizedKeysFile=$SCRATCH/authorized" \
    -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no
  eventually test -s "$key.pid"
  echo "$name $(cat "$key.pub")" >>~/.ssh/known_hosts
}

# key_from SOURCE [LINE] writes the profile.
key_from() {
  cat >~/p.toml <<END
[network]
allow = ["git.example:22", "git.example:2222", "git.example:2223", "rival.example:22"]
private = ["127.0.0.0/8"]
[credentials.git]
type = "ssh"
from = "$1"
hosts = ["git.example", "git.example:2222", "git.example:2223"]
${2-}
END
}

in_new_jail() { paddock run -p ~/p.toml -- "$@"; }
start_box() { paddock run -d -n box -p ~/p.toml -- sleep 200; }
in_box() { paddock exec box -- "$@"; }
refusals() { paddock log box | grep net.refused; }

# refused_start MESSAGE OPTION...
refused_start() {
  exits 125 paddock run "${@:2}" -- true
  holds "$err" "$1"
}

# denied COMMAND... is for a login.
denied() {
  exits 255 "$@"
  holds "$err" "$DENIED"
}

# The agent in the box signs no file, and its keys cannot be changed.
does_nothing_but_logins() {
  in_box ssh-add -L >public
  exits 255 in_box ssh-keygen -Y sign -n git -f public file
  absent file.sig
  holds "$(refusals)" 'no commit'

  in_box ssh-keygen -q -t ed25519 -N '' -f /tmp/own
  exits 1 in_box ssh-add /tmp/own
  holds "$(refusals)" 'request 17'
  exits 1 in_box ssh-add -D
  same "$(in_box ssh-add -L)" "$(cat public)"
}

# A jail that root starts cannot list the folder of the agent's socket.
print_where_a_key_could_be() {
  find ~ /run /etc/ssh /proc/self/environ ! -readable -prune -o -type f -exec cat {} + | tr -d '\0'
}

# tags: full
Ssh.GitPushesAndClonesWithAKeyThatIsNotInTheJail() {
  start_servers
  ssh-keygen -Hf ~/.ssh/known_hosts
  start_box
  in_box git push -q git@git.example:repo HEAD:refs/heads/work
  in_box git clone -q -b work git@git.example:repo /tmp/clone
  same "$(in_box cat /tmp/clone/file)" one
  same "$(paddock log box | grep -c 'credential.used.*git.example')" 2

  same "$(in_box cut -d ' ' -f 1 /etc/ssh/ssh_known_hosts)" git.example
  readable=$(in_box bash -c "$(script_of print_where_a_key_could_be)")
  holds "$readable" 'git.example ssh-ed25519' SSH_AUTH_SOCK=
  lacks "$readable" 'PRIVATE KEY'
  exits 1 in_box rm "$(in_box printenv SSH_AUTH_SOCK)"

  echo 'files.read = ["~/.ssh"]' >~/wide.toml
  refused_start 'would expose the credential git' -p ~/p.toml -p ~/wide.toml
}

# tags: full
Ssh.NothingElseIsSigned() {
  start_servers
  ssh -F /dev/null -i ~/.ssh/id -o "UserKnownHostsFile=$HOME/.ssh/known_hosts" \
    git@rival.example true
  start_box
  in_box ssh git@git.example true

  denied in_box ssh -o StrictHostKeyChecking=no git@rival.example true
  holds "$(refusals)" 'not that of any credential'
  # Calling the other server by the right name does not help.
  denied in_box ssh -o StrictHostKeyChecking=no -o HostKeyAlias=git.example git@rival.example true
  same "$(grep -c Accepted "$SCRATCH/server/rival.example-22.log")" 1

  denied in_box ssh -A git@git.example ssh -F /dev/null \
    -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null git@git.example true
  holds "$(refusals)" 'cannot be forwarded'

  does_nothing_but_logins
}

# This needs no sshd: login.js has the servers' keys, and speaks for them.
# tags: root
Ssh.OnlyALoginToItsOwnHostIsSigned() {
  cp "$SOURCE/tests/e2e/ssh/login.js" .
  for host in git rival; do
    openssl genpkey -algorithm ed25519 -out "$host.host"
    echo "$host.example $(node login.js public "$host.host")" >>~/.ssh/known_hosts
  done
  start_box
  same "$(in_box node login.js direct git.host)" "signed by $(cut -d ' ' -f 1,2 ~/.ssh/id.pub)"
  never_logged box net.refused

  same "$(in_box node login.js direct rival.host)" refused
  holds "$(refusals)" 'not that of any credential'
  same "$(in_box node login.js unbound git.host)" refused
  holds "$(refusals)" 'did not prove which server'
  same "$(in_box node login.js direct git.host rival.host)" refused
  holds "$(refusals)" 'signature is wrong'
  same "$(in_box node login.js forwarded git.host)" refused
  holds "$(refusals)" 'cannot be forwarded'

  does_nothing_but_logins
  same "$(paddock log box --json | query "*(r['host'] for r in rows
    if r['kind'] == 'credential.used')")" git.example
}

# tags: full
Ssh.EcdsaAndRsaWorkForUsersAndHosts() {
  start_servers
  serve git.example 2222 ecdsa -b 384
  serve git.example 2223 rsa -b 2048
  new_key ~/.ssh/rsa rsa -b 2048
  new_key ~/.ssh/ecdsa ecdsa -b 521

  key_from 'file:~/.ssh/rsa'
  same "$(in_new_jail ssh -p 2222 git@git.example echo rsa)" rsa
  key_from "command:cat $HOME/.ssh/ecdsa"
  same "$(in_new_jail ssh -p 2223 git@git.example echo ecdsa)" ecdsa
}

# tags: full
Ssh.AKeyWithAPassphraseGoesThroughTheUsersOwnAgent() {
  start_servers
  eval "$(ssh-agent -a ~/agent.sock)"
  # A key that the agent itself keeps to one destination signs only if the binding reaches it.
  ssh-add -q -H ~/.ssh/known_hosts -h git.example ~/.ssh/id
  ssh-keygen -qp -a 1 -N phrase -f ~/.ssh/id
  refused_start 'has a passphrase' -p ~/p.toml
  matches "$err" 'has a passphrase.*env:SSH_AUTH_SOCK'

  key_from env:SSH_AUTH_SOCK
  in_new_jail git push -q git@git.example:repo HEAD:refs/heads/work
  exits 1 in_new_jail ssh-add -D
  same "$(ssh-add -l | wc -l)" 1

  ssh-add -qD
  new_key ~/.ssh/free ed25519
  ssh-add -q ~/.ssh/free
  in_new_jail ssh git@git.example true
  denied in_new_jail ssh -o StrictHostKeyChecking=no git@rival.example true

  echo 'files.read = ["~/agent.sock"]' >~/wide.toml
  refused_start 'would expose your ssh-agent' -p ~/p.toml -p ~/wide.toml
}

# tags: full
Ssh.OutlivesTheDaemonAndEndsWhenRevoked() {
  start_servers
  start_box
  kill_daemon
  in_box git ls-remote git@git.example:repo

  paddock revoke box git
  exits 128 in_box git ls-remote git@git.example:repo
  holds "$err" "$DENIED"
  holds "$(refusals)" revoked
}

# tags: full
Ssh.HostKeysComeOnlyFromAFileThatTheJailCannotWrite() {
  start_servers
  cp ~/.ssh/known_hosts ~/outside
  cp ~/.ssh/known_hosts within
  ln -s ~/outside link
  for file in within link; do
    key_from 'file:~/.ssh/id' "known_hosts = '$file'"
    refused_start 'the agent can change' -p ~/p.toml
  done

  key_from 'file:~/.ssh/id' 'known_hosts = "~/outside"'
  in_new_jail ssh git@git.example true

  echo "@revoked * $(cat "$SCRATCH/server/git.example-22.pub")" >>~/outside
  refused_start ssh-keyscan -p ~/p.toml
}

# service_profile NAME SOURCE [LINE]
service_profile() {
  key_from "${@:2}"
  cp ~/p.toml "$SCRATCH/service/$1.toml"
}

# tags: root-only full
Ssh.AServiceSignsWithTheOperatorsKeyAndOpensNoPathOfACallers() {
  start_servers
  service=$SCRATCH/service
  install -d -o git -m 755 "$service"
  install -d -o git -m 700 "$PADDOCK_HOME"
  install -o git ~/.ssh/{id,known_hosts} "$service"
  echo "$SCRATCH/agent.sock" >"$service/socket"
  service_profile good systemd:id "known_hosts = '$service/known_hosts'"
  service_profile home systemd:id 'known_hosts = "~/.ssh/known_hosts"'
  service_profile default systemd:id
  service_profile relay systemd:socket
  export PADDOCK_SOCKET=$service/paddock.sock
  cat >"$service/daemon.toml" <<END
daemon = { launcher = "$SCRATCH/launcher.sock", socket = "$PADDOCK_SOCKET" }
callers.me = { user = "0", profiles = ["good", "home", "default", "relay"] }
[profiles]
good = "good.toml"
home = "home.toml"
default = "default.toml"
relay = "relay.toml"
END
  paddock launcher --listen "$SCRATCH/launcher.sock" --user git &
  eventually test -S "$SCRATCH/launcher.sock"
  as_git env CREDENTIALS_DIRECTORY="$service" paddock daemon --config "$service/daemon.toml" &
  eventually paddock ls &>/dev/null

  paddock run -p good -- git ls-remote git@git.example:repo
  refused_start 'must be an absolute path' -p home
  refused_start 'has a key in /etc/ssh/ssh_known_hosts;' -p default
  refused_start 'uses no other ssh-agent' -p relay
}

# tags: full
Ssh.ConnectionsAreBounded() {
  start_servers
  start_box
  same "$(in_box python3 - <"$SOURCE/tests/e2e/ssh/flood.py")" 64
  in_box ssh git@git.example true
  holds "$(refusals)" '64 connections'
}
