# shellcheck shell=bash
# Where a secret goes, and where it never appears. Each search for it is also shown to find one.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

PROGRAMS=$SOURCE/tests/e2e/credentials
PLACEHOLDER=sk-ant-api03-paddock-placeholder-
BEARER='Authorization: Bearer THE_TOKEN'

set_up_Credentials() {
  arrange start_upstream
  cat >~/p.toml <<'END'
[network]
allow = ["api.example", "GET,POST other.example"]
[credentials.service]
from = "env:KEY"
env = "TOKEN"
hosts = ["api.example"]
paths = ["/v2/**", "/echo/*"]
END
}

curl_with_token() { curl -sS "${@//THE_TOKEN/$TOKEN}"; }

# These run curl. THE_TOKEN in an argument stands for the placeholder in a jail, and for the real
# key outside, which shows what the server would have given away.
fetch() { paddock run -p ~/p.toml -- bash -c "$(script_of curl_with_token)" curl "$@"; }
fetch_in_box() { paddock exec box -- bash -c "$(script_of curl_with_token)" curl "$@"; }
fetch_outside() { TOKEN=$KEY curl_with_token "$@"; }

last_header() { upstream_saw "rows[-1]['headers'].get('$1')"; }

is_foreign() {
  holds "$(fetch "$@" https://api.example/v2/x)" "not this sandbox's placeholder"
}

Credentials.AreSwappedInAtTheEdge() {
  fetch -H "$BEARER" https://api.example/v2/x
  same "$(last_header authorization)" "Bearer $KEY"
  fetch --noproxy '*' -u me:THE_TOKEN https://api.example/v2/x
  same "$(last_header authorization)" "Basic $(printf %s "me:$KEY" | base64 -w0)"
  was_logged "$(paddock ls --json | query 'rows[0]["name"]')" 'credential.used.*service'
}

Credentials.StayPlaceholdersAnywhereElse() {
  for url in other.example/v2/x api.example/v1x api.example/v2/../v1x; do
    starts "$(fetch -H "$BEARER" --path-as-is "https://$url")" hello
    starts "$(last_header authorization)" "Bearer $PLACEHOLDER"
  done

  url='https://api.example/v2/THE_TOKEN?k=THE_TOKEN'
  starts "$(fetch -H 'X-Note: THE_TOKEN' -d THE_TOKEN "$url")" hello
  token=$(last_header x-note)
  starts "$token" "$PLACEHOLDER"
  same "$(upstream_saw 'rows[-1]["target"], rows[-1]["body"]')" "/v2/$token?k=$token $token"

  holds "$(fetch -H "$BEARER" http://api.example/v2/x)" 'only sent over https'
  finds_none grep -F "$KEY" "$SCRATCH/requests"

  fetch -H "$BEARER" https://api.example/v2/x
  same "$(grep -cF "$KEY" "$SCRATCH/requests")" 1
}

Credentials.KeepAForeignKeyOffTheirHost() {
  of_another_sandbox=$(paddock run -p ~/p.toml -- printenv TOKEN)
  starts "$of_another_sandbox" "$PLACEHOLDER"
  is_foreign -H 'Authorization: Bearer theirs'
  is_foreign -H "$BEARER" -H 'X-Api-Key: theirs'
  is_foreign -H "$BEARER" -H 'Authorization: Bearer theirs'
  is_foreign -H "Authorization: Bearer $of_another_sandbox"
  is_foreign -H 'Authorization: Bearer theirs THE_TOKEN'
  is_foreign -u THE_TOKEN:their-made-up-key-0123
  is_foreign -u ghp_their-made-up-key:THE_TOKEN
  same "$(upstream_saw 'len(rows)')" 0

  starts "$(fetch https://api.example/v2/x)" hello
  starts "$(fetch -u THE_TOKEN:x-oauth-basic https://api.example/v2/x)" hello
  starts "$(fetch -H 'Authorization: Bearer theirs' https://other.example/)" hello
  same "$(upstream_saw 'len(rows)')" 3
}

# is_scrubbed DECODER STYLE [CURL_OPTION...] has the server echo the key in that style. The decoder
# must make the key of the reply outside a jail, and the placeholder of the one inside.
is_scrubbed() {
  local request=(-H "$BEARER" "${@:3}" "https://api.example/echo/$2") reply
  reply=$(fetch "${request[@]}" | "$1")
  same "$(last_header authorization)" "Bearer $KEY"
  holds "$reply" "you sent Bearer $PLACEHOLDER"
  lacks "$reply" "$KEY"
  holds "$(fetch_outside "${request[@]}" | "$1")" "you sent Bearer $KEY"
}

only_text() { tr -cd ' -z'; }
from_base64() { base64 -d; }
from_percent() { python3 -c 'import urllib.parse; print(urllib.parse.unquote(input()))'; }
from_echoed_basic() { cut -d' ' -f4 | tr -d . | base64 -d; }

Credentials.DoNotComeBackInAReply() {
  for style in plain split gzip deflate br zstd trailer; do
    is_scrubbed cat "$style" -D - --compressed
  done
  is_scrubbed only_text large -D - --compressed
  is_scrubbed cat plain -D - --compressed --http1.1
  is_scrubbed cat trailer -D - --compressed --http1.1
  is_scrubbed from_base64 base64
  is_scrubbed from_percent percent

  starts "$(fetch -H "$BEARER" https://api.example/echo/gzip)" "you sent Bearer $PLACEHOLDER"
  starts "$(fetch -H "$BEARER" https://api.example/echo/percent)" \
    "you%20sent%20Bearer%20$PLACEHOLDER"

  basic=(-u me:THE_TOKEN https://api.example/echo/plain)
  reply=$(fetch "${basic[@]}" | from_echoed_basic)
  same "$(last_header authorization)" "Basic $(printf %s "me:$KEY" | base64 -w0)"
  starts "$reply" "me:$PLACEHOLDER"
  lacks "$reply" "$KEY"
  same "$(fetch_outside "${basic[@]}" | from_echoed_basic)" "me:$KEY"
}

Credentials.LetNothingThroughThatCannotBeScanned() {
  backwards=(-H "$BEARER" https://api.example/echo/unknown)
  reply=$(fetch "${backwards[@]}")
  holds "$reply" 'cannot be searched'
  lacks "$reply" yek-laer-a-ton
  holds "$(fetch_outside "${backwards[@]}")" yek-laer-a-ton

  truncated=(--compressed -H "$BEARER" https://api.example/echo/truncated)
  fails fetch "${truncated[@]}"
  holds "$err" 'curl: ('
  same "$(last_header authorization)" "Bearer $KEY"
  lacks "$out" made-up
  attempt fetch_outside "${truncated[@]}"
  holds "$out" made-up

  # A clean file that is stored compressed arrives as it is stored.
  same "$(fetch -H "$BEARER" https://api.example/stored | sha256sum)" \
    "$(curl -sS https://api.example/stored | sha256sum)"
}

Credentials.AreScrubbedFromAnObjectWhoseEncodingIsAMereLabel() {
  for style in UTF-8 aws-chunked gzip,utf-8; do
    reply=$(fetch -H "$BEARER" "https://api.example/echo/$style")
    same "$(last_header authorization)" "Bearer $KEY"
    starts "$reply" "you sent Bearer $PLACEHOLDER"
    lacks "$reply" "$KEY"
  done
  holds "$(fetch -i -H "$BEARER" https://api.example/echo/UTF-8)" ': UTF-8'
  holds "$(fetch -H "$BEARER" https://api.example/echo/utf-16)" 'cannot be searched'
}

Credentials.AreNotFetchedInHalves() {
  fetch -r 0-9 https://api.example/log
  same "$(last_header range)" None
  echo 'ranges = true' >>~/p.toml
  fetch -r 0-9 https://api.example/log
  same "$(last_header range)" bytes=0-9
}

Credentials.LeaveAGrpcMessageWholeAndOnTime() {
  # The message ends as the secret begins, and the next one is not sent until it has arrived. That
  # one is compressed, which cuts the reply.
  request=(-N -H 'Authorization: THE_TOKEN' https://api.example/echo/grpc)
  code_of fetch "${request[@]}" -o got >status &
  eventually grep -qs ' sk-$' got
  touch "$SCRATCH/go"
  wait $!
  differs "$(cat status)" 0
  same "$(wc -c <got)" $((5 + ${#KEY} + 4))
  same "$(last_header authorization)" "$KEY"
  finds_none grep -aF "$KEY" got

  fetch_outside "${request[@]}" -o unscrubbed
  same "$(grep -acF "$KEY" unscrubbed)" 1
}

Credentials.DoNotComeBackOverAWebSocket() {
  sed -i 's|/v2/\*\*|/socket|' ~/p.toml
  cp "$PROGRAMS/listen.py" .
  same "$(paddock run -p ~/p.toml -- python3 listen.py)" $'0x89 True\n0x81 True'
  same "$(last_header authorization)" "$KEY"
  same "$(last_header sec-websocket-extensions)" None

  # Outside, a fragment comes first, and the ping is the key.
  same "$(TOKEN=$KEY python3 listen.py)" $'0x1 False\n0x89 True'
  same "$(last_header sec-websocket-extensions)" permessage-deflate
}

Credentials.GoIntoACookieOrAQueryField() {
  cat >>~/p.toml <<'END'
cookie = "session"
query = "key"
END
  fetch -b 'a=1; session=THE_TOKEN; b=THE_TOKEN' 'https://api.example/v2/x?q=%2f|&key=THE_TOKEN&z'
  same "$(upstream_saw 'rows[0]["target"]')" "/v2/x?q=%2f|&key=$KEY&z"
  starts "$(last_header cookie)" "a=1; session=$KEY; b=$PLACEHOLDER"

  is_foreign -b session=theirs
  is_foreign -b 'session=THE_TOKEN; Session=theirs'
  is_foreign -G -d key=theirs
  is_foreign -G -d key=THE_TOKEN -d k%65y=theirs
  is_foreign -G -d 'key[]=theirs'
  is_foreign -G -d access_token=theirs
  same "$(upstream_saw 'len(rows)')" 1

  # The header is no longer its place.
  fetch -H "$BEARER" https://api.example/v2/x
  starts "$(last_header authorization)" "Bearer $PLACEHOLDER"

  renewal=(-H "$BEARER" -i -b session=THE_TOKEN https://api.example/echo/cookie)
  reply=$(fetch "${renewal[@]}")
  holds "$reply" "session=$PLACEHOLDER"
  lacks "$reply" renewed
  holds "$(fetch_outside "${renewal[@]}")" renewed
}

# ask_model MODEL TEXT
ask_model() {
  curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
    -d '{"model":"'"$1"'","messages":[{"role":"user","content":"'"$2"'"}]}'
}

keep_replies_that_echo_the_key() {
  curl -sSf -H "Authorization: Bearer $TOKEN" -D ~/head -o ~/body https://api.example/echo/plain
  ask_model leaky hi >/tmp/reply
}

plant_the_key_from_stdin() {
  read -r key
  echo "$key" | tee ~/planted /tmp/planted >/dev/null
  PLANTED=$key sleep 200 >/dev/null 2>&1 &
  (exec -a "$key" sleep 200) >/dev/null 2>&1 &
  ask_model m "$key"
  curl -sSf "https://other.example/$key"
}

search_the_jail() { rev <<<"$KEY" | paddock exec box -- python3 search_files.py; }

# Writes what the commands say of the sandbox, and of its Nth request, into ~/told.
ask_paddock() {
  mkdir -p ~/told
  paddock history --json box >~/told/history
  paddock history --request "$1" box >~/told/request
  paddock log box >~/told/log
  paddock ls --json >~/told/list
}

search_what_was_told() { grep -rlaF "$1" ~/told; }

# tags: root
Credentials.AppearNowhereInTheJailOrTheState() {
  cp "$PROGRAMS/search_files.py" .
  export ANTHROPIC_API_KEY=$KEY
  paddock run -d -n box -p claude -p ~/p.toml -- sleep 200
  paddock exec box -- bash -c "$(script_of keep_replies_that_echo_the_key ask_model)"
  same "$(grep -cF "$KEY" "$SCRATCH/requests")" 2
  holds "$(paddock history box)" "assistant: $PLACEHOLDER"

  same "$(search_the_jail)" ''
  ask_paddock 1
  finds_none search_state "$KEY"
  finds_none search_what_was_told "$KEY"

  # The same searches find a key that is planted, in each kind of place.
  paddock exec box -- bash -c "$(script_of plant_the_key_from_stdin ask_model)" <<<"$KEY"
  holds "$(search_the_jail)"$'\n' $'/home/planted\n' $'/tmp/planted\n' $'/environ\n' $'/cmdline\n'
  # Paddock replaces a key that it knows, so the records get another.
  other=a-key-that-paddock-does-not-know
  paddock exec box -- bash -c "$(script_of plant_the_key_from_stdin ask_model)" <<<"$other"
  ask_paddock 3
  finds_none search_what_was_told "$KEY"
  holds "$(search_what_was_told "$other")" /told/history /told/request /told/log
  present "$PADDOCK_HOME/daemon.log"
  echo "$other" >>"$PADDOCK_HOME/daemon.log"
  holds "$(search_state "$other")"$'\n' $'/home/planted\n' /paddock.db /daemon.log
}

# times_in_memory PROCESS_NAME TEXT
times_in_memory() { arrange python3 "$PROGRAMS/search_memory.py" "$(pgrep "$1")" "$2"; }

# tags: root
Credentials.AreNotInTheLauncherOrInit() {
  paddock run -d -n box -p ~/p.toml -- sleep 60
  same "$(times_in_memory paddock-launch "$KEY")" 0

  # The search can read that memory, and finds the key in a process that has inherited it.
  compare "$(times_in_memory paddock-launch "$SCRATCH")" -gt 0
  tail -f /dev/null &
  eventually pgrep '^tail$'
  compare "$(times_in_memory '^tail$' "$KEY")" -gt 0

  # Only the host's root may read the memory of init and the daemon.
  if [ "$(arrange id -u)" = 0 ]; then
    same "$(times_in_memory paddock-init "$KEY")" 0
    compare "$(times_in_memory paddock-init "$PLACEHOLDER")" -gt 0
    compare "$(times_in_memory paddock-daemon "$KEY")" -gt 0
  fi
}

# stops_the_start MESSAGE COMMAND...
stops_the_start() {
  exits 125 "${@:2}"
  holds "$err" "$1"
  lacks "$out$err" "$KEY"
}

Credentials.StopAStartThatIsMissingOrWouldLeakThem() {
  echo "env.X = '$KEY'" >~/e.toml
  stops_the_start 'KEY is not set' env KEY= paddock run -p ~/p.toml -- touch ran
  stops_the_start 'one line' env KEY=$'a\r\nX: b' paddock run -p ~/p.toml -- touch ran
  stops_the_start 'holds the secret' paddock run -p ~/p.toml -- touch ran "$KEY"
  stops_the_start 'holds the value of KEY' paddock run -p ~/p.toml -p ~/e.toml -- touch ran
  absent ran
  same "$(paddock ls --json)" ''
  finds_none grep -rlaF "$KEY" "$PADDOCK_HOME"

  # Where no profile calls it a secret, the same command runs, and the search finds it stored.
  paddock run -- touch ran "$KEY"
  present ran
  holds "$(grep -rlaF "$KEY" "$PADDOCK_HOME")" /paddock.db
}

Credentials.ComeFromAFileThatNoJailMaySee() {
  printf '\xef\xbb\xbf%s\r\n' "$KEY" | tee ~/key >key
  sed 's|env:KEY|file:key|' ~/p.toml >~/inside.toml
  sed -i 's|env:KEY|file:~/key|' ~/p.toml
  fetch -H "$BEARER" https://api.example/v2/x
  same "$(last_header authorization)" "Bearer $KEY"

  stops_the_start 'would expose the credential service' paddock run -p ~/inside.toml -- cat key
  holds "$(paddock run -- cat key)" "$KEY"
}

Credentials.AreNotChangedByJoiningARunningJail() {
  paddock run -d -n box -p ~/p.toml -- sleep 60
  KEY=another-made-up-key-000 paddock resume -d box
  fetch_in_box -H "$BEARER" https://api.example/v2/x
  same "$(last_header authorization)" "Bearer $KEY"
}

Credentials.MeantForAGatewayDoNotGoToTheProvider() {
  export ANTHROPIC_AUTH_TOKEN=$KEY
  stops_the_start 'ANTHROPIC_BASE_URL is set' \
    env ANTHROPIC_BASE_URL=https://api.example paddock run -p claude -- true
  ANTHROPIC_BASE_URL=https://api.anthropic.com paddock run -p claude -- true
}

call_once_the_daemon_is_back() {
  touch ready
  for _ in $(seq 1200); do
    if [ -e go ] && curl -sSf -H "Authorization: Bearer $TOKEN" https://api.example/v2/held; then
      return 0
    fi
    sleep 0.05
  done
  return 1
}

Credentials.AreSentAgainAfterARestart() {
  # With a keyring, the daemon would not need them again.
  paddock() { python3 "$PROGRAMS/keyring.py" refused paddock "$@"; }
  call=(-o /dev/null -w '%{http_code}' -H "$BEARER" https://api.example/v2/x)
  paddock run -d -n box -p ~/p.toml -- sleep 60
  kill_daemon
  same "$(fetch_in_box "${call[@]}")" 503
  paddock resume -d box
  same "$(fetch_in_box "${call[@]}")" 200
  same "$(last_header authorization)" "Bearer $KEY"

  # A client that is attached sends them by itself.
  paddock run -n held -p ~/p.toml -- bash -c "$(script_of call_once_the_daemon_is_back)" &
  eventually test -e ready
  kill_daemon
  touch go
  wait $!
  same "$(upstream_saw 'rows[-1]["target"]')" /v2/held
  same "$(last_header authorization)" "Bearer $KEY"
}
