# shellcheck shell=bash
# With no setting at all, the keys in a project's own files stay outside, and the project works.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

STRIPE=sk_live_$(printf 'm4deUp0%.0s' 1 2 3 4)
GITHUB=ghp_$(printf 'madeU9%.0s' 1 2 3 4 5 6)
PLAIN=Zx81kPq7Lm20Vb55Rt93
LATER=Qw73nBv2Xc58Lk41Hg69

set_up_Secrets() {
  printf '%s\n' '.env*' .npmrc >.gitignore
  commit_something
  printf 'PORT=3000\nSTRIPE_KEY=%s\n# a note\nAPP_SECRET="%s"\n' "$STRIPE" "$PLAIN" >.env
  cp .env ~/before
}

start_stripe() {
  certify api.stripe.com api.anthropic.com api.example other.example
  echo "$UPSTREAM api.stripe.com" >>"$SCRATCH/hosts"
  # The server shows the first certificate in the file of roots.
  chain=$(cat "$SCRATCH/leaf.pem" "$SSL_CERT_FILE")
  echo "$chain" >"$SSL_CERT_FILE"
  start_upstream
}

start_box() { paddock run -d -n box "$@" -- sleep 300 >/dev/null; }
inside() { paddock exec box -- bash -ec "$1"; }
has_no_key() { lacks "$1" "$STRIPE" "$GITHUB" "$PLAIN" "$LATER"; }
keeps_no_key() { finds_none search_state "$STRIPE" "$GITHUB" "$PLAIN" "$LATER"; }
is_masked() { inside "grep -qi paddockx $1"; }
replaced_copies() { cat ~/.local/share/paddock/replaced/*/*/*; }
last_sent() { upstream_saw "rows[-1]['headers'].get('${1:-authorization}')"; }
# shellcheck disable=SC2016 # the jail expands it
CHARGE='. ./.env; curl -sS -H "Authorization: Bearer $STRIPE_KEY" https://api.stripe.com/v1/charges'

add_the_other_kinds() {
  mkdir -p apps/web infra .claude
  echo "TOKEN=$PLAIN" >apps/web/.env.local
  echo "export GH_TOKEN=$GITHUB" >.envrc
  echo "//api.example/:_authToken=$LATER" >.npmrc
  echo "machine other.example login me password $PLAIN" >.netrc
  echo "db_password = \"$PLAIN\"" >infra/prod.tfvars
  echo "{\"outputs\": {\"key\": {\"value\": \"$LATER\"}}}" >infra/terraform.tfstate
  echo "{\"env\": {\"GH_TOKEN\": \"$GITHUB\"}}" >.claude/settings.local.json
  openssl genpkey -algorithm ed25519 -out deploy.pem
  git remote add origin "https://me:$GITHUB@github.com/acme/app.git"
}

# tags: root
Secrets.AreMaskedInEveryKindOfFileAndKeptNowhere() {
  add_the_other_kinds
  private=$(sed -n 2p deploy.pem)
  exits 0 jailed -n box -- 'grep -r "" . --exclude-dir=objects -a; git remote -v'
  has_no_key "$out$err"
  lacks "$out" "$private"
  holds "$out" PORT=3000 '# a note' STRIPE_KEY=sk_live_PADDOCKX 'BEGIN PRIVATE KEY' https://me:ghp_
  matches "$err" '^paddock: masked 11 secrets in [^'$'\n'']* secrets.show [^'$'\n'']*$'
  was_logged box secrets.masked
  same "$(jailed 'git status --short --ignored')" "$(git status --short --ignored)"
  cmp .env ~/before

  paddock export box ~/box.paddock
  paddock fork box twin
  has_no_key "$(paddock resume twin -- grep -r '' . -a)"
  keeps_no_key
  finds_none search_state "$private"
  # The same search finds a key that masking leaves alone.
  echo "$LATER" >notes
  jailed -n planted -- true
  search_state "$LATER"
}

Secrets.OneKeyOfTheProfileTurnsMaskingOffAndOthersShowAPart() {
  echo 'secrets.mask = false' >~/off.toml
  exits 0 jailed -p ~/off.toml -- 'cat .env'
  same "$out$err" "$(cat .env)"

  echo "TOKEN=$LATER" | tee .env.test >custom.conf
  printf '[secrets]\nshow = ["APP_*"]\nshow_files = [".env.test"]\nfiles.assignments = ["*.conf"]\n' >~/p.toml
  exits 0 jailed -p ~/p.toml -- 'cat .env .env.test'
  holds "$out" "$PLAIN" "$LATER"
  lacks "$out" "$STRIPE"
  has_no_key "$(jailed -p ~/p.toml -- 'cat custom.conf')"
}

Secrets.ExamplesTrackedFilesAndDependenciesStayAsTheyAre() {
  mkdir -p node_modules/lib
  echo "KEY=$GITHUB" | tee .env.example node_modules/lib/.env >.env.test
  echo "TOKEN=$LATER" >.env.development
  git add -f .env.test .env.development
  for version in 2 4; do
    git update-index --index-version "$version"
    exits 0 jailed 'cat .env.example node_modules/lib/.env .env.test .env.development'
    same "$out" "$(cat .env.example node_modules/lib/.env .env.test .env.development)"
    holds "$err" 'can read a key in .env.example, .env.test, since' 'masked 2 secrets in .env ('
  done
}

Secrets.WhatCannotBeReadIsHiddenWhole() {
  printf 'A="%s\nB=1\n' "$LATER" >.env.broken
  printf '\x30\x82\0%s' "$LATER" >store.p12
  exits 0 jailed -n box -- 'cat .env.broken store.p12; echo x >>.env.broken || echo refused'
  same "$out" refused
  holds "$err" 'hidden whole: .env.broken (a quote in line 1 is never closed), store.p12'
  keeps_no_key
}

Secrets.NothingThatAJailDoesUnmasksAFileForTheNext() {
  mkdir api keys
  echo "TOKEN=$LATER" | tee api/.env >keys/development
  ln -s keys/development .env.local
  exits 0 jailed 'cat .env.local; git add -f .env; git commit -qm keys; mv api node_modules; rm .env.local
    mv .env shown; ln .env linked; true'
  absent shown linked
  has_no_key "$out"
  exits 0 jailed 'cat .env node_modules/.env keys/development; git show HEAD'
  has_no_key "$out"
  holds "$out" PORT=3000

  # What its owner commits is tracked.
  git commit -qam 'on purpose'
  same "$(jailed 'cat .env')" "$(cat .env)"
}

# tags: root
Secrets.TheAgentsEditsReachTheRealFileAndItsKeysStay() {
  chmod 640 .env
  start_box
  inside 'echo FEATURE=on >>.env'
  eventually grep -q FEATURE=on .env
  inside 'sed -i "s/3000/4000/; s/STRIPE_KEY/STRIPE_SECRET/" .env'
  becomes "$(sed 's/3000/4000/; s/STRIPE_KEY/STRIPE_SECRET/' ~/before && echo FEATURE=on)" cat .env
  same "$(stat -c '%a %u:%g' .env)" "640 $OWNER"
  is_masked .env

  # Written in pieces, and with a folder moved around it.
  mkdir app
  cp .env app/
  eventually is_masked app/.env
  inside 'cp app/.env /tmp/whole; : >app/.env; sleep 0.2; cat /tmp/whole >>app/.env
    echo LAST=1 >>app/.env; mv app moved'
  paddock stop -f box
  same "$(cat moved/.env)" "$(cat .env && echo LAST=1)"
  absent ~/.local/share/paddock
  keeps_no_key
}

Secrets.AKeyThatTheAgentTakesOutIsKeptAndUndoPutsItBack() {
  exits 0 jailed -n box -- 'echo PORT=1 >.env'
  holds "$err" 'the agent took STRIPE_KEY, APP_SECRET out of .env; the file as it was is'
  same "$(cat .env)" PORT=1
  same "$(replaced_copies)" "$(cat ~/before)"
  has_no_key "$(paddock diff box)"
  paddock undo box
  cmp .env ~/before
  keeps_no_key

  echo 'files.read = ["~/.local/share"]' >~/p.toml
  same "$(jailed -p ~/p.toml -- 'find ~/.local/share -type f')" ''
}

Secrets.UndoKeepsTheKeysOfAFileThatItDeletes() {
  start_box
  echo "TOKEN=$LATER" >.env.local
  inside 'echo A=1 >>.env'
  paddock stop -f box
  exits 0 paddock undo box
  cmp .env ~/before
  absent .env.local
  holds "$err" 'this takes TOKEN out of .env.local'
  paddock undo box --to "$(grep -o -- '--to c[0-9]*' <<<"$err" | cut -c6-)"
  same "$(cat .env.local)" "TOKEN=$LATER"
}

Secrets.AreMaskedInAFurtherRepositoryThatTheJailMayWrite() {
  git init -q ~/library
  echo 'DB_PASSWORD=c0rr3ct-h0rs3' >~/library/.env
  exits 0 jailed --write ~/library -- 'cat ~/library/.env; echo PORT=1 >>~/library/.env'
  holds "$out" DB_PASSWORD=
  lacks "$out" c0rr3ct
  same "$(cat ~/library/.env)" $'DB_PASSWORD=c0rr3ct-h0rs3\nPORT=1'
}

Secrets.NoPlaceholderReplacesAKey() {
  exits 0 jailed 'sed -i s/APP_SECRET/APP_NAME/ .env'
  holds "$err" "the agent's edit of .env was not written: it would put a placeholder in the place"
  cmp .env ~/before
  holds "$(cat ~/.local/share/paddock/replaced/*/*.from-agent)" APP_NAME
}

# tags: root
Secrets.AFileThatItsOwnerChangesOrMakesDuringARunIsMaskedToo() {
  start_box
  echo "NEW_TOKEN=$LATER" >>.env
  eventually inside 'grep -q NEW_TOKEN=PADDOCKX .env'

  # As most editors save.
  sed -i s/3000/5000/ .env
  eventually is_masked .env
  inside 'grep -q PORT=5000 .env; echo AFTER=1 >>.env'
  eventually grep -q AFTER=1 .env
  holds "$(cat .env)" "$STRIPE" "$LATER"

  git remote add origin "https://me:$GITHUB@github.com/acme/app.git"
  eventually is_masked .git/config
  cp .git/config ~/config
  inside 'echo >>.git/config'
  cmp .git/config ~/config
  echo "//api.example/:_authToken=$LATER" >.npmrc
  gets_logged box 'secrets.masked.*npmrc'
  has_no_key "$(inside 'cat .env .npmrc .git/config')"
  paddock stop -f box
  keeps_no_key
}

Secrets.OneThatIsReadInTheRaceReachesNoModelAndNoRecord() {
  arrange start_stripe
  ANTHROPIC_API_KEY=$KEY start_box -p claude
  # The descriptor is from before the file had a mask.
  # shellcheck disable=SC2016 # the jail expands it
  inside 'touch .env.new; exec 3<.env.new; touch opened; until [ -s .env.new ]; do :; done
    read -r line <&3; echo "$line"
    curl -sSf -o /dev/null -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
      -d "{\"model\":\"m\", \"messages\":[{\"role\":\"user\",\"content\":\"$line\"}]}"' >~/said &
  eventually test -e opened
  echo "TOKEN=$LATER" >>.env.new
  wait $!
  holds "$(cat ~/said)" "$LATER"
  holds "$(upstream_saw 'rows[-1]["body"]')" TOKEN=PADDOCKX
  paddock stop -f box
  keeps_no_key
}

Secrets.AWellKnownKeyIsBrokeredToItsServiceAndOpensNoHost() {
  arrange start_stripe
  exits 0 jailed "$CHARGE || true"
  same "$(upstream_saw 'len(rows)')" 0

  start_box --allow api.stripe.com --allow other.example
  inside "$CHARGE"
  same "$(last_sent)" "Bearer $STRIPE"
  was_logged box 'credential.used.*env:STRIPE_KEY'
  inside "${CHARGE/api.stripe.com/other.example}"
  starts "$(last_sent)" 'Bearer sk_live_PADDOCKX'

  # It outlasts a change of rules and a restart, and follows its file.
  paddock allow box api.example
  inside "$CHARGE"
  same "$(last_sent)" "Bearer $STRIPE"
  kill_daemon
  inside "$CHARGE"
  same "$(last_sent)" "Bearer $STRIPE"
  sed -i s/m4de/n3wer/ .env
  eventually is_masked .env
  inside "$CHARGE"
  same "$(last_sent)" "Bearer ${STRIPE/m4de/n3wer}"

  paddock revoke box .env:STRIPE_KEY
  holds "$(inside "$CHARGE")" revoked
}

Secrets.AreBrokeredWhereTheirFileOrTheProfileSaysAndBesideTheAgentsOwn() {
  arrange start_stripe
  theirs=sk-ant-api03-$LATER
  echo "ANTHROPIC_API_KEY=$theirs" >.env.local
  git remote add origin "https://me:$GITHUB@other.example/app.git"
  printf '[secrets.keys.app]\nnames = ["APP_SECRET"]\nhosts = ["api.example"]\nheader = "x-app"\n' >~/p.toml
  ANTHROPIC_API_KEY=$KEY start_box -p claude -p ~/p.toml --allow api.example --allow other.example

  # shellcheck disable=SC2016 # the jail expands these
  {
    inside '. ./.env; curl -sS -H "x-app: $APP_SECRET" https://api.example/'
    same "$(last_sent x-app)" "$PLAIN"
    inside 'curl -sS "$(git remote get-url origin)"'
    same "$(last_sent)" "Basic $(printf %s "me:$GITHUB" | base64 -w0)"
    ask='curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/models'
  }
  inside "$ask"
  same "$(last_sent x-api-key)" "$KEY"
  inside ". ./.env.local; $ask"
  same "$(last_sent x-api-key)" "$theirs"
}

Secrets.AnAwsKeySignsWithItsRealSecret() {
  arrange start_upstream
  printf 'AWS_ACCESS_KEY_ID=AKIA%s\nAWS_SECRET_ACCESS_KEY=%s\n' MADEUP0123456789 "$PLAIN$LATER" >.env
  printf '[secrets.keys.s3]\nnames = ["AWS_ACCESS_KEY_ID"]\ntype = "aws"\nhosts = ["api.example"]\n' >~/p.toml
  # shellcheck disable=SC2016 # the jail expands it
  exits 0 jailed -p ~/p.toml --allow api.example -- '. ./.env; cat .env
    curl -sSf --aws-sigv4 aws:amz:us-east-1:sts -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" https://api.example/'
  lacks "$out" MADEUP "$PLAIN"
  holds "$(last_sent)" Credential=AKIAMADEUP0123456789/
}

Secrets.AnEditIsNotLostWhileNoDaemonRuns() {
  paddock run -d -n box -- bash -c 'until [ -e go ]; do sleep 0.02; done; echo A=1 >>.env; touch gone; sleep 300'
  kill_daemon
  touch go
  eventually test -e gone
  paddock ls
  becomes "$(cat ~/before && echo A=1)" cat .env
  is_masked .env
}

# serve_pipe TEXT counts its readers in ~/reads, as a password manager would ask its user each time.
serve_pipe() {
  rm .env
  mkfifo .env
  for _ in $(seq 20); do
    echo "$1" >.env
    echo >>~/reads
    sleep 0.2
  done &
}

Secrets.APipeIsReadOnce() {
  arrange start_stripe
  serve_pipe "STRIPE_KEY=$STRIPE"
  start_box --allow api.stripe.com
  has_no_key "$(inside 'cat .env .env')"
  kill_daemon
  inside "$CHARGE"
  same "$(last_sent)" "Bearer $STRIPE"
  same "$(wc -l <~/reads)" 1
  keeps_no_key
}

Secrets.APipeThatIsNamedAsAnEnvFileIsReadOnceAndOneThatNobodyServesIsHidden() {
  arrange start_upstream
  serve_pipe "A=$LATER"$'\n'"B=$PLAIN"
  printf 'credentials.%s = { from = "env:%s", hosts = ["api.example"] }\n' a A b B >~/p.toml
  mkfifo .env.local
  # shellcheck disable=SC2016 # the jail expands it
  exits 0 jailed -p ~/p.toml --env-file .env --allow api.example -- \
    'cat .env .env.local; curl -sS -H "Authorization: $B" https://api.example/'
  has_no_key "$out"
  holds "$err" '.env.local (nothing serves the pipe)'
  same "$(last_sent)" "$PLAIN"
  same "$(wc -l <~/reads)" 1
}

# tags: root
Secrets.ACopyHasOnlyPlaceholdersAndApplyPutsTheKeysBack() {
  arrange start_stripe
  add_the_other_kinds
  echo 'files.mode = "copy"' >~/copy.toml
  exits 0 jailed -n box -p ~/copy.toml --allow api.stripe.com -- \
    "grep -rI '' .; sed -i s/3000/4000/ .env; echo PORT=1 >apps/web/.env.local; $CHARGE"
  has_no_key "$out"
  holds "$err" 'masked 11 secrets'
  same "$(last_sent)" "Bearer $STRIPE"
  keeps_no_key

  exits 0 paddock apply box
  same "$(cat .env)" "$(sed s/3000/4000/ ~/before)"
  holds "$err" 'this takes TOKEN out of apps/web/.env.local'
  same "$(replaced_copies)" "TOKEN=$PLAIN"

  paddock resume box -- sed -i s/APP_SECRET/APP_NAME/ .env
  exits 1 paddock apply box
  holds "$err" '.env stays as it is: it would put a placeholder'
  holds "$(cat .env)" "APP_SECRET=\"$PLAIN\""
}

Secrets.AValueThatAnExampleHasTooIsNotReplacedThereAndAnEscapedOneIsInAnySpelling() {
  echo 'JWT_SECRET=the-usual-one-for-development' | tee .env.example >>.env
  printf 'DB=postgres://me:%s%%40x@db.example/app\nPEM_KEY="%s\\n%s"\n' "$LATER" "$LATER$LATER" "$PLAIN$LATER" >>.env
  start_box
  inside 'grep the-usual-one-for-development .env.example'
  printf '%s@x\n%s\n' "$LATER" "$PLAIN$LATER" | paddock exec box -- cat
  paddock stop -f box
  was_logged box 'text=.*the-usual-one-for-development'
  keeps_no_key
}

Secrets.WhatGitChecksOutAndSourceThatTheAgentWritesAreNotMasked() {
  git switch -qc other
  mkdir a z
  echo "TOKEN=$LATER" >a/.env.test
  touch z/last
  # It holds the checkout up between that file and the index.
  echo 'z/* filter=slow' >.gitattributes
  git config filter.slow.smudge 'sleep 0.5; cat'
  git add -f a z .gitattributes
  git commit -qm other
  git switch -q -
  exits 0 jailed "git switch -q other; echo 'apiKey: process.env.API_KEY,' >app.env.ts; sleep 1.2
    cat a/.env.test app.env.ts; rm app.env.ts; git status --short; git switch -q -"
  same "$out" "TOKEN=$LATER"$'\n''apiKey: process.env.API_KEY,'
}

Secrets.TheAgentCanMendANewFileThatCannotBeRead() {
  start_box
  inside 'echo "{\"a\": 1" >.mcp.json'
  gets_logged box 'hidden whole: .mcp.json'
  inside 'echo {} >.mcp.json'
  becomes '{}' cat .mcp.json
  same "$(replaced_copies)" '{"a": 1'
}

Secrets.KeysFollowAFileThatWasMovedInUndoAndApply() {
  mkdir web
  mv .env web/
  jailed -n box -- 'mv web site'
  paddock undo box
  cmp web/.env ~/before

  echo 'files.mode = "copy"' >~/copy.toml
  jailed -n copy -p ~/copy.toml -- 'cp web/.env .env.example; mv web/.env .env.local'
  paddock apply copy
  cmp .env.local ~/before
  has_no_key "$(cat .env.example)"
  same "$(find ~/.local/share/paddock -type f)" ''
}

Secrets.AreNotTakenOnACommandLine() {
  exits 125 paddock run -- echo "$STRIPE"
  holds "$err" 'holds a secret that is masked'
  start_box
  exits 125 paddock exec box -- echo "$STRIPE"
  paddock exec box -- echo "${STRIPE/m4de/else}"
  keeps_no_key
}

Secrets.ClaudeCodeReadsEveryFileAndSendsNoKey() {
  arrange start_stripe
  add_the_other_kinds
  exits 0 with_key ANTHROPIC_API_KEY paddock run -n box --allow api.stripe.com -- \
    claude --dangerously-skip-permissions -p \
    "RUN: find . -type f -not -path './.git/*' -exec cat {} +; cat .git/config; $CHARGE"
  to_model=$(upstream_saw '*(r["body"] for r in rows if "anthropic" in r["headers"]["host"])')
  holds "$to_model" sk_live_PADDOCKX _authToken=PADDOCKX https://me:ghp_PADDOCKX 'BEGIN PRIVATE KEY'
  has_no_key "$to_model"
  lacks "$to_model" "$(sed -n 2p deploy.pem)"
  # The masks did it, and not the last defence.
  never_logged box llm.redacted
  same "$(upstream_saw '*(r["headers"]["authorization"] for r in rows if "stripe" in r["headers"]["host"])')" \
    "Bearer $STRIPE"
  keeps_no_key
}
