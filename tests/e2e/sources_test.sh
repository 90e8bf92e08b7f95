# shellcheck shell=bash
# Where a credential's secret comes from, and how it is renewed, rotated and revoked.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

SECOND=a-second-made-up-key-0123456789

set_up_Sources() {
  arrange start_upstream
  cat >call <<'END'
curl -sS -H "Authorization: Bearer $TOKEN" "https://api.example/${1:-x}"
END
}

# declare_service LINE... completes the credential "service" with those lines.
declare_service() {
  cat >~/p.toml <<'END'
network.allow = ['api.example']
[credentials.service]
env = 'TOKEN'
hosts = ['api.example']
END
  printf '%s\n' "$@" >>~/p.toml
}

start_box() { paddock run -d -n "${1:-box}" -p ~/p.toml -- sleep 200; }

# call [PATH] prints the reply to a request with the placeholder.
call() { paddock exec box -- sh call "${1:-x}"; }

last_token() { upstream_saw 'rows[-1]["headers"]["authorization"].removeprefix("Bearer ")'; }

# sends SECRET checks what the server gets for the placeholder now.
sends() {
  starts "$(call)" hello
  same "$(last_token)" "$1"
}

# For `becomes`.
token_of_a_new_call() { call >/dev/null && last_token; }

Sources.AFileIsReadAgainWhenItChanges() {
  declare_service "from = 'file:~/key'"
  echo "$KEY" >~/key
  start_box
  sends "$KEY"

  echo "$SECOND" >~/key
  sends "$SECOND"

  # The earlier key is still scrubbed from replies.
  mkdir "$SCRATCH/served"
  echo "$KEY" >"$SCRATCH/served/log"
  exits 0 call served/log
  holds "$out" paddock-placeholder-
  lacks "$out" "$KEY"

  rm ~/key
  holds "$(call)" 'the credential service cannot be read'
  echo "$KEY" >~/key
  kill_daemon
  sends "$KEY"
}

Sources.ACommandIsRunOnceForManyRequestsAndAgainWhenItsKeyIsTurnedDown() {
  declare_service "from = 'command:echo >> ~/runs; cat ~/key'"
  echo "$KEY" >~/key
  start_box
  sends "$KEY"
  echo "$SECOND" >~/key
  sends "$KEY"
  same "$(wc -l <~/runs)" 1

  call status/401
  becomes "$SECOND" token_of_a_new_call
  same "$(wc -l <~/runs)" 2
}

Sources.ACommandIsRunAgainWhenItsTimeIsUp() {
  declare_service "from = 'command:cat ~/key'" "refresh = '1s'"
  echo "$KEY" >~/key
  start_box
  echo "$SECOND" >~/key
  sleep 1
  sends "$SECOND"
}

Sources.ACommandThatFailsOrThatTheAgentCanChangeStopsTheStart() {
  declare_service "from = 'command:echo vault is locked >&2; exit 3'"
  exits 125 paddock run -p ~/p.toml -- true
  holds "$err" 'it exited with 3: vault is locked'

  declare_service "from = 'command:yes'"
  exits 125 paddock run -p ~/p.toml -- true
  holds "$err" 'it printed over 64'

  tee get >~/get <<'END'
touch ~/ran
echo some-key
END
  declare_service "from = 'command:sh \"\$HOME\"/project/get'"
  exits 125 paddock run -p ~/p.toml -- true
  holds "$err" 'which the agent can change'
  absent ~/ran

  declare_service "from = 'command:sh ~/get'"
  exits 0 paddock run -p ~/p.toml -- true
  present ~/ran
}

is_still_revoked() {
  local before
  before=$(upstream_saw 'len(rows)')
  holds "$(call)" 'has been revoked'
  same "$(upstream_saw 'len(rows)')" "$before"
}

Sources.AVariableIsRotatedAndRevokedWhileRunning() {
  declare_service "from = 'env:KEY'"
  start_box
  KEY=$SECOND paddock rotate box
  sends "$SECOND"
  exits 125 env KEY= paddock rotate box
  holds "$err" 'KEY is not set'
  exits 125 paddock revoke box sevrice
  holds "$err" 'it has: service'
  sends "$SECOND"

  # A reply that is under way is cut.
  placeholder=$(paddock exec box -- printenv TOKEN)
  paddock exec box -- curl -sSN -H "Authorization: $placeholder" https://api.example/drip >got &
  reply=$!
  becomes first cat got
  paddock revoke box service
  fails wait "$reply"
  is_still_revoked

  paddock rotate box
  is_still_revoked
  kill_daemon
  paddock resume -d box
  is_still_revoked
  paddock stop -f box
  paddock resume -d box
  is_still_revoked

  paddock rotate box service
  was_logged box credential.revoked
  was_logged box credential.rotated
  sends "$KEY"
}

show_and_use_the_env_file() {
  cat .env
  # shellcheck source=/dev/null
  source ./.env
  TOKEN=$SERVICE_KEY sh call
}

# tags: root
Sources.AnEnvFileIsShownWithPlaceholders() {
  declare_service "from = 'env:SERVICE_KEY'" '[files]' "show_env = ['PORT', 'URL']"
  printf '%s\r\n' $'\xef\xbb\xbf# old: hush-1' "export SERVICE_KEY=\"$KEY\" # live" PORT=3000 \
    DB_PASSWORD=hush-2 "URL=x://$KEY" >.env
  cp .env ~/before
  for mode in direct copy; do
    echo "files.mode = '$mode'" >~/mode.toml
    exits 0 jailed -n "$mode" -p ~/p.toml -p ~/mode.toml --env-file .env -- \
      "$(script_of show_and_use_the_env_file)"
    starts "$out" 'export SERVICE_KEY=sk-ant-api03-paddock-placeholder-'
    holds "$out" $'\nPORT=3000\n' 'hello from'
    lacks "$out" hush "$KEY"
    holds "$err" 'withheld from .env: DB_PASSWORD, URL;'
    same "$(paddock resume "$mode")" "$out"
  done
  same "$(grep -cF "$KEY" "$SCRATCH/requests")" 4
  exits 0 cmp .env ~/before
  finds_none grep -rlaE "hush|$KEY" "$PADDOCK_HOME"

  paddock run -d -n box -p ~/p.toml --env-file .env -- sleep 200
  echo "SERVICE_KEY=$SECOND" >.env
  sends "$SECOND"
  lacks "$(paddock exec box -- cat .env)" "$SECOND"

  printf 'A=1\nB="hush\n' >~/bad.env
  exits 125 paddock run --env-file ~/bad.env -- true
  holds "$err" 'bad.env:2: the quote is never closed'
  exits 125 paddock run --env-file absent -- true
  holds "$err" absent
}

set_up_Oauth() { set_up_Sources; }

# declare_grant TYPE SECONDS, for which the server's access tokens last.
declare_grant() {
  declare_service "type = '$1'" "from = 'env:KEY'" "client_id = 'app'" "scope = 'a b'" \
    "token_url = 'https://other.example/token/$2'"
}

renewals() { upstream_saw 'sum("/token/" in r["target"] for r in rows)'; }

call_ten_times_at_once() {
  for _ in {1..10}; do
    sh call &
  done
  wait
}

Oauth.OneRefreshServesManyRequestsOfManySandboxes() {
  declare_grant oauth-refresh 3600
  start_box
  start_box twin
  many=$(script_of call_ten_times_at_once)
  paddock exec twin -- bash -c "$many" >first &
  twin=$!
  paddock exec box -- bash -c "$many" >second
  wait "$twin"
  same "$(cat first second | grep -c hello)" 20
  same "$(renewals)" 1
  sends made-up-access-token-1

  starts "$(call echo/plain)" 'you sent Bearer paddock-placeholder-'
  holds "$(paddock exec box -- curl -sS https://other.example/token/1)" 'no rule allows'

  call status/401
  becomes made-up-access-token-2 token_of_a_new_call
}

Oauth.ARotatedRefreshTokenOutlivesTheDaemonSealed() {
  declare_grant oauth-refresh 0
  start_box
  sends made-up-access-token-1
  sends made-up-access-token-2
  kill_daemon
  paddock resume -d box
  sends made-up-access-token-3
  finds_none grep -rlaE "made-up-(refresh|access)|$KEY" "$PADDOCK_HOME"

  # The server's words about a bad token are not passed on.
  KEY=$SECOND paddock rotate box
  exits 0 call
  holds "$out" 'answered 400 invalid_grant'
  lacks "$out" grant_type
}

Oauth.ATokenIsNotSpentIfItsSuccessorCannotBeKept() {
  declare_grant oauth-refresh 0
  start_box
  sends made-up-access-token-1
  rm -r "$PADDOCK_HOME/tokens"
  touch "$PADDOCK_HOME/tokens"
  holds "$(call)" 'cannot store a refresh token'
  same "$(renewals)" 1
}

Oauth.AClientsSecretStaysOutside() {
  declare_grant oauth-client 3600
  start_box
  sends made-up-access-token-1
  same "$(upstream_saw 'rows[0]["body"]')" 'grant_type=client_credentials&scope=a%20b'
  same "$(upstream_saw 'rows[0]["headers"]["authorization"]')" \
    "Basic $(printf 'app:%s' "$KEY" | base64 -w0)"
}

Oauth.APrivateTokenServerNeedsNetworkPrivate() {
  declare_grant oauth-client 3600
  arrange ip address add 10.9.0.1/32 dev lo
  sed -i 's/other.example/10.9.0.1/' ~/p.toml
  start_box
  holds "$(call)" 'it is at 10.9.0.1, which network.private lacks'

  paddock rm -f box
  sed -i "1i network.private = ['10.9.0.1']" ~/p.toml
  KEY=$SECOND start_box
  holds "$(call)" 'the token server: cannot connect: Connection refused'
}

# tags: full user-only
Oauth.ASilentServerIsGivenUpOnForAllWhoWait() {
  declare_grant oauth-refresh 3600/silent
  start_box
  start_box twin
  paddock exec twin -- timeout 50 sh call >first &
  twin=$!
  becomes 1 renewals
  holds "$(paddock exec box -- timeout 50 sh call)" 'no answer came within 30'
  wait "$twin"
  holds "$(cat first)" 'no answer came within 30'
  same "$(renewals)" 1

  touch "$SCRATCH/speak"
  eventually is_served
  sends made-up-access-token-1
}
is_served() { [[ $(call) == hello* ]]; }
