# shellcheck shell=bash
# A masked file is a mount, and yet a new file can be renamed over it.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Renames() {
  printf 'API_TOKEN=Zx81kPq7Lm20Vb55Rt93\nPORT=3000\n' >.env
  cp "$SOURCE/tests/e2e/renames/calls.py" .
}

edit_in_the_usual_ways() {
  mountpoint -q .env
  sed -i s/3000/30001/ .env
  grep PORT .env
  perl -i -pe s/30001/2/ .env
  grep PORT .env
  sed s/PORT=2/PORT=3/ .env >new
  mv new .env
  tail -n +2 .env
  cp .env kept
  echo '[a]' >.env
  git config --file .env a.b 4
  git config --file .env a.b
  mv kept .env
  mountpoint -q .env
  find . -maxdepth 1 -type f | sort | xargs
}

# tags: root
Renames.TheUsualToolsEditAMaskedFile() {
  same_lines "$(jailed "$(script_of edit_in_the_usual_ways)")" <<'END'
PORT=30001
PORT=2
PORT=3
4
./.env ./calls.py
END
}

Renames.PathsAndFlagsMeanWhatTheyMeanToTheKernel() {
  same_lines "$(jailed 'python3 calls.py paths')" <<'END'
absolute ok changed gone
descriptor ok changed gone
links ok changed gone
thread ok changed gone
pages ok changed gone
no-flags ok changed gone
no-replace EEXIST unchanged left
exchange EBUSY unchanged left
slash ENOTDIR unchanged left
null EFAULT unchanged left
proc EBUSY unchanged left
END
}

Renames.OnlyASmallRegularFileThatCanBeRemovedIsCopied() {
  same_lines "$(jailed 'python3 calls.py sources')" <<'END'
pipe EBUSY unchanged left
link EBUSY unchanged left
absent ENOENT unchanged left
locked/file EACCES unchanged left
/dev/zero EXDEV unchanged left
/proc/self/status EXDEV unchanged left
.env ok unchanged left
unlocked ok changed left
too-large EBUSY unchanged left
largest ok changed gone
empty ok changed gone
END
}

# tags: root
Renames.InitDoesNothingForACallerWithFewerRights() {
  same_lines "$(jailed 'python3 calls.py callers')" <<'END'
landlock EBUSY unchanged left
inherited-landlock ok unchanged left
filter EBUSY unchanged left
limit EBUSY unchanged left
not-dumpable EBUSY unchanged left
plain ok changed gone
END
}

Renames.OtherMountsAreNotReplaced() {
  echo outside >~/shared
  printf '[files]\nwrite = ["~/shared"]\n' >~/profile.toml
  exits 1 jailed -p ~/profile.toml -- 'echo inside >~/new; mv ~/new ~/shared'
  holds "$err" busy
  same "$(cat ~/shared)" outside
}

flood_from_four() {
  seq 4 | xargs -n 1 -P 4 python3 calls.py flood 2>errors
  echo "ended with $?" >>errors
  mv errors outcome
}

# tags: root
Renames.AFloodOutlastsFreezesAndRestartsAndInitStillAnswers() {
  paddock run -d -n box -- bash -c "$(declare -f flood_from_four); flood_from_four"
  for n in 1 2 3 4; do eventually test -e "flooding.$n"; done
  # A freeze that init's caller held up would take five seconds.
  for _ in $(seq 20); do
    timeout 4 paddock freeze box
    paddock thaw box
  done
  paddock freeze box
  kill_daemon
  paddock thaw box
  kill_daemon
  same "$(paddock exec box -- bash -c 'echo x >/tmp/a; mv /tmp/a /tmp/b; cat /tmp/b')" x
  touch stop
  eventually test -e outcome
  same "$(cat outcome)" 'ended with 0'
}
