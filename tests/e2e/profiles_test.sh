# shellcheck shell=bash
# How profiles are checked, trusted and kept, and the quickstart's demo.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

Profiles.CheckReportsFileLineAndFix() {
  printf 'extends = ["claude"]' >good.toml
  printf '[daemon]\nidle_exit = "1h"\n' >d.toml
  same "$(paddock check good.toml d.toml)" $'good.toml: ok\nd.toml: ok'

  echo '[callers.ci]' >part.toml
  attempt paddock check part.toml
  starts "$out$err" part.toml:
  lacks "$err" 'unknown key'

  printf '[network]\nalow = ["a.example"]\n' >bad.toml
  printf '[daemon]\nidle = "1h"\n' >bad-daemon.toml
  exits 1 paddock check bad.toml bad-daemon.toml
  same_lines "$err" <<'END'
bad.toml:2: unknown key "alow" in [network]; did you mean "allow"?
bad-daemon.toml:2: unknown key "idle" in [daemon]; did you mean "idle_exit"?
END
  exits 125 paddock run -p bad.toml -- touch ran
  holds "$err" 'bad.toml:2: '
  absent ran
}

Profiles.AnUntidyFileRunsLikeACleanOne() {
  arrange start_upstream
  printf '\xef\xbb\xbf[network]\r\nallow = ["https://Allowed.EXAMPLE/"]\r\n' >~/p.toml
  same "$(paddock run -p ~/p.toml -- curl -sS https://allowed.example/x)" \
    'hello from allowed.example'
}

Profiles.TheProjectsFileCountsOnlyAsTrusted() {
  echo 'extends = ["base.toml"]' >paddock.toml
  echo 'env.MARK = "set"' >base.toml
  exits 0 jailed 'echo ${MARK:-unset}'
  same "$out" unset
  holds "$err" 'paddock trust'
  paddock trust
  same "$(jailed 'echo ${MARK:-unset}')" set

  echo '# changed' >>base.toml
  exits 125 jailed true
  holds "$err" 'has changed'
  paddock trust
  paddock run -- true

  rm paddock.toml
  exits 125 jailed true
  holds "$err" 'is gone'
  paddock trust --revoke
  paddock run -- true
}

# tags: root
Profiles.OneInTheProjectIsReadOnlyAndCannotBeMoved() {
  profile=conf/deep/p.toml
  mkdir -p conf/deep
  echo 'version = 1' >"$profile"
  exits 1 jailed -p "$profile" -- "echo >> $profile"
  holds "$err" 'Read-only file system'
  for change in "rm $profile" 'mv conf/deep conf/x' 'mv conf x'; do
    exits 1 jailed -p "$profile" -- "$change"
    holds "$err" 'Device or resource busy'
  done
  jailed -p "$profile" -- "cp $profile conf/deep/beside"
}

Profiles.ASandboxKeepsItsOwnWhenTheFileGoes() {
  echo 'env.MARK = "kept"' >p.toml
  paddock run -n box -p p.toml -- true
  rm p.toml
  same "$(paddock resume box -- printenv MARK)" kept
}

# tags: root
Quickstart.ShowsThePlaceholderARefusalAndAConversationThatSurvives() {
  exits 0 "$SOURCE/examples/quickstart/demo" "$SCRATCH/bin/paddock"
  holds "$out" 'is a script' \
    'agent: my key is paddock-placeholder-' \
    'agent: 403 Paddock refused GET example.com/' \
    'model: [scripted] So far you have said: My name is Ada. | What did'
}
