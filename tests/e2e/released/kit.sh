# shellcheck shell=bash
# What the making of a release's files shares with the tests that open them.

# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

# A state folder names its projects by their paths, partly under the timelines' hashes. So its
# user has the same name and home folder in every world.
settle_zoe() {
  mkdir -p "$SCRATCH/homes/zoe"
  chown "$OWNER" "$SCRATCH/homes/zoe"
  echo "zoe:x:$OWNER::/home/zoe:/bin/bash" >"$SCRATCH/passwd"
  mount --bind "$SCRATCH/homes" /home
  mount --bind "$SCRATCH/passwd" /etc/passwd
  # The harness looks there for the daemon's log.
  ln -s homes/zoe/.local/state/paddock "$SCRATCH/state"
}

become_zoe() {
  arrange settle_zoe
  arrange start_providers api.example allowed.example other.example
  export HOME=/home/zoe PADDOCK_HOME=/home/zoe/.local/state/paddock
  export ANTHROPIC_API_KEY=$KEY OPENAI_API_KEY=$KEY GEMINI_API_KEY=$KEY
  cd ~ || exit
}

# open_home TARBALL leaves a daemon running that has dealt with all that was overdue.
open_home() {
  tar -xpf "$1" --no-same-owner -C ~
  cd ~/project || exit
  eventually has_state interrupted stopped
  eventually not has_state brief stopped
}

# import_elsewhere ARCHIVE goes on with a second, empty daemon.
import_elsewhere() {
  export PADDOCK_HOME=~/second
  mkdir ~/elsewhere
  cd ~/elsewhere || exit
  paddock import "$1" -p claude -p codex -p gemini
}

reports() { python3 -B "$SOURCE/tests/e2e/released/reports.py" "$@"; }
