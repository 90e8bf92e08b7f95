#include <fmt/core.h>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

// Two real servers accept the user's key and may be reached. Only git.example is the credential's.
class Ssh : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    // An sshd that is not root needs nothing of the host's, and logs in only its own account.
    arrange(fmt::format("account={}", world().uid == 0 ? 4242 : world().uid) + R"sh(
      mkdir $SCRATCH/server
      chown $account $SCRATCH/server
      printf '%s\n' root:x:0:0::/:/bin/sh git:x:$account:$account::$SCRATCH/server:/bin/sh \
        > $SCRATCH/passwd
      mount --bind $SCRATCH/passwd /etc/passwd
      echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start  # of the test's own namespace
      printf '%s\n' '127.0.0.2 git.example' '127.0.0.3 rival.example' >> $SCRATCH/hosts)sh");
    outside(R"sh(
      mkdir -m 700 ~/.ssh
      new_key ~/.ssh/id ed25519
      commit_something
      as_git git init -q --bare $SCRATCH/server/repo
      serve git.example 22 ed25519
      serve rival.example 22 ed25519
      key_from 'file:~/.ssh/id')sh");
  }

  // `inside` runs its stdin in a jail.
  static std::string outside(const std::string& script) {
    return ok(R"sh(
      as_git() {
        if [ $UID = 0 ]; then setpriv --reuid 4242 --regid 4242 --clear-groups env -C / HOME=/ "$@"
        else "$@"; fi
      }
      new_key() { ssh-keygen -q -N '' -f "$1" -t "${@:2}"; cat "$1.pub" >> $SCRATCH/authorized; }
      serve() {  # HOST PORT KEY_TYPE...
        local key=$SCRATCH/server/$1-$2
        as_git ssh-keygen -q -N '' -f $key -t "${@:3}"
        as_git /usr/sbin/sshd -f /dev/null -h $key -E $key.log -o ListenAddress=$1:$2 \
          -o PidFile=$key.pid -o StrictModes=no -o AuthorizedKeysFile=$SCRATCH/authorized \
          -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no
        eventually test -s $key.pid
        echo "[$1]:$2 $(cat $key.pub)" | sed -E 's/^\[(.*)\]:22 /\1 /' >> ~/.ssh/known_hosts
      }
      key_from() {
        cat > ~/p.toml <<END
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
      in_jail() { paddock "$@" -- bash -c "$(declare -f strict fails); strict; $(cat)" < /dev/null; }
      inside() { in_jail run -p ~/p.toml "$@"; }
      refused() {  # MESSAGE OPTION...
        fails paddock run "${@:2}" -- true 2> ~/error
        grep -q "$1" ~/error || { cat ~/error >&2; false; }
      }
    )sh" + script);
  }
};

TEST_F(Ssh, GitPushesAndClonesWithAKeyThatIsNotInTheJail) {
  EXPECT_EQ(outside(R"sh(
    ssh-keygen -Hf ~/.ssh/known_hosts &> /dev/null
    inside -n box <<'END'
      git push -q git@git.example:repo HEAD:refs/heads/work
      git clone -q -b work git@git.example:repo /tmp/clone
      cat /tmp/clone/file
      cut -d ' ' -f 1 /etc/ssh/ssh_known_hosts
      fails grep -rs 'PRIVATE KEY' ~ /run /etc/ssh /proc/self/environ
      fails rm $SSH_AUTH_SOCK
END
    paddock log box | grep -c 'credential.used.*git.example'
    echo 'files.read = ["~/.ssh"]' > ~/wide.toml
    refused 'would expose the credential git' -p ~/p.toml -p ~/wide.toml)sh"),
            "one\ngit.example\n2\n");
}

TEST_F(Ssh, NothingElseIsSigned) {
  outside(R"sh(
    ssh -F /dev/null -i ~/.ssh/id \
      -o UserKnownHostsFile=$HOME/.ssh/known_hosts git@rival.example true
    inside -n box <<'END'
      ssh git@git.example true
      fails ssh -o StrictHostKeyChecking=no git@rival.example true
      # Calling the other server by the right name does not help.
      fails ssh -o StrictHostKeyChecking=no -o HostKeyAlias=git.example git@rival.example true
      fails ssh -A git@git.example ssh -F /dev/null -o StrictHostKeyChecking=no \
        -o UserKnownHostsFile=/dev/null git@git.example true
      ssh-add -L > /tmp/public
      fails ssh-keygen -Y sign -n git -f /tmp/public file
      ssh-keygen -q -t ed25519 -N '' -f /tmp/own
      fails ssh-add /tmp/own
      fails ssh-add -D
      ssh-add -L | cmp - /tmp/public
END
    for why in 'not that of any credential' 'cannot be forwarded' 'no commit' 'request 17'; do
      logged box "net.refused.*$why"
    done
    test "$(grep -c Accepted $SCRATCH/server/rival.example-22.log)" = 1)sh");
}

TEST_F(Ssh, EcdsaAndRsaWorkForUsersAndHosts) {
  EXPECT_EQ(outside(R"sh(
    serve git.example 2222 ecdsa -b 384
    serve git.example 2223 rsa -b 2048
    new_key ~/.ssh/rsa rsa -b 2048
    new_key ~/.ssh/ecdsa ecdsa -b 521
    key_from 'file:~/.ssh/rsa'
    inside <<< 'ssh -p 2222 git@git.example echo rsa'
    key_from "command:cat $HOME/.ssh/ecdsa"
    inside <<< 'ssh -p 2223 git@git.example echo ecdsa')sh"),
            "rsa\necdsa\n");
}

TEST_F(Ssh, AKeyWithAPassphraseGoesThroughTheUsersOwnAgent) {
  EXPECT_EQ(outside(R"sh(
    eval "$(ssh-agent -a $SCRATCH/home/agent.sock)" > /dev/null
    # A key that the agent itself keeps to one destination signs only if the binding reaches it.
    ssh-add -q -H ~/.ssh/known_hosts -h git.example ~/.ssh/id
    ssh-keygen -qp -a 1 -N phrase -f ~/.ssh/id > /dev/null
    refused 'has a passphrase.*env:SSH_AUTH_SOCK' -p ~/p.toml
    key_from env:SSH_AUTH_SOCK
    inside <<'END'
      git push -q git@git.example:repo HEAD:refs/heads/work
      fails ssh-add -D
END
    ssh-add -l | wc -l
    ssh-add -qD
    new_key ~/.ssh/free ed25519
    ssh-add -q ~/.ssh/free
    inside <<'END'
      ssh git@git.example true
      fails ssh -o StrictHostKeyChecking=no git@rival.example true
END
    echo 'files.read = ["~/agent.sock"]' > ~/wide.toml
    refused 'would expose your ssh-agent' -p ~/p.toml -p ~/wide.toml)sh"),
            "1\n");
}

TEST_F(Ssh, OutlivesTheDaemonAndEndsWhenRevoked) {
  outside(R"sh(
    inside -d -n box <<< 'sleep 100'
    kill_daemon
    in_jail exec box <<< 'git ls-remote git@git.example:repo'
    paddock revoke box git
    in_jail exec box <<< 'fails git ls-remote git@git.example:repo'
    logged box 'net.refused.*revoked')sh");
}

TEST_F(Ssh, HostKeysComeOnlyFromAFileThatTheJailCannotWrite) {
  outside(R"sh(
    cp ~/.ssh/known_hosts ~/outside
    cp ~/.ssh/known_hosts within
    ln -s ~/outside link
    for file in within link; do
      key_from 'file:~/.ssh/id' "known_hosts = '$file'"
      refused 'the agent can change' -p ~/p.toml
    done
    key_from 'file:~/.ssh/id' 'known_hosts = "~/outside"'
    inside <<< 'ssh git@git.example true'
    echo "@revoked * $(cat $SCRATCH/server/git.example-22.pub)" >> ~/outside
    refused ssh-keyscan -p ~/p.toml)sh");
}

TEST_F(Ssh, AServiceSignsWithTheOperatorsKeyAndOpensNoPathOfACallers) {
  if (!world().as_root) GTEST_SKIP() << "only root can set up a service";
  outside(R"sh(
    cd $SCRATCH
    install -d -o git -m 755 service; install -d -o git -m 700 state
    install -o git ~/.ssh/{id,known_hosts} service
    echo $SCRATCH/agent.sock > service/socket
    key_from systemd:id "known_hosts = '$SCRATCH/service/known_hosts'"; cp ~/p.toml service/good.toml
    key_from systemd:id 'known_hosts = "~/.ssh/known_hosts"'; cp ~/p.toml service/home.toml
    key_from systemd:id; cp ~/p.toml service/default.toml
    key_from systemd:socket; cp ~/p.toml service/relay.toml
    export PADDOCK_SOCKET=$SCRATCH/service/paddock.sock
    cat > service/daemon.toml <<END
daemon = { launcher = "$SCRATCH/launcher.sock", socket = "$PADDOCK_SOCKET" }
profiles = { good = "good.toml", home = "home.toml", default = "default.toml", relay = "relay.toml" }
callers.me = { user = "0", profiles = ["good", "home", "default", "relay"] }
END
    paddock launcher --listen $SCRATCH/launcher.sock --user git &
    eventually test -S launcher.sock
    as_git env CREDENTIALS_DIRECTORY=$SCRATCH/service paddock daemon --config $PWD/service/daemon.toml &
    eventually paddock ls &> /dev/null
    cd ~/project
    in_jail run -p good <<< 'git ls-remote git@git.example:repo'
    refused 'must be an absolute path' -p home
    refused 'has a key in /etc/ssh/ssh_known_hosts;' -p default
    refused 'uses no other ssh-agent' -p relay)sh");
}

TEST_F(Ssh, ConnectionsAreBounded) {
  EXPECT_EQ(outside(R"sh(
    cat > flood.py <<'END'
import os, socket
def answered():
    held.append(socket.socket(socket.AF_UNIX))
    held[-1].connect(os.environ["SSH_AUTH_SOCK"])
    try:
        held[-1].send(b"\0\0\0\1\x0b")
        return held[-1].recv(999) != b""
    except OSError:
        return False
held = []
print(sum(answered() for _ in range(70)))
END
    inside -n box <<< 'python3 flood.py; ssh git@git.example true'
    logged box 'net.refused.*64 connections')sh"),
            "64\n");
}

}  // namespace
}  // namespace paddock::e2e
