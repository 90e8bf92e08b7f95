# shellcheck shell=bash
# Credentials in a URL's path and in WebSocket messages, and what OAuth asks a token for.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

export BOT=123456:made-up-bot-token-0123456789

set_up_Places() {
  arrange start_upstream
  cp "$SOURCE/tests/e2e/credentials/talk.py" .
}

# start_box LINE... completes the credential "bot" with those lines.
start_box() {
  cat >~/p.toml <<'END'
network.allow = ['api.example', 'other.example']
[credentials.bot]
from = 'env:BOT'
env = 'TOKEN'
hosts = ['api.example']
END
  printf '%s\n' "$@" >>~/p.toml
  paddock run -d -n box -p ~/p.toml -- sleep 200
  token=$(paddock exec box -- printenv TOKEN)
}

fetch() { paddock exec box -- curl -sS "$@"; }
talk() { paddock exec box -- python3 talk.py "$@"; }
last_target() { upstream_saw 'rows[-1]["target"]'; }
last_messages() { tail -n 2 "$SCRATCH/messages"; }

Places.AreOffUnlessAskedFor() {
  start_box
  fetch "https://api.example/bot$token/getMe"
  same "$(last_target)" "/bot$token/getMe"
  talk mirror
  same "$(last_messages)" "login $token"$'\n'"$token"
  never_logged box credential.used
}

Places.APathGetsTheTokenOnceAndOnlyOnItsHostOverTls() {
  start_box 'in_path = true'
  for version in --http1.1 --http2; do
    fetch "$version" "https://api.example/bot$token/$token?q=$token"
    same "$(last_target)" "/bot$BOT/$token?q=$token"
  done
  was_logged box 'credential.used.*bot'
  fetch "https://other.example/bot$token/getMe"
  same "$(last_target)" "/bot$token/getMe"
  holds "$(fetch "http://api.example/bot$token/getMe")" 'only sent over https'

  paddock revoke box bot
  holds "$(fetch "https://api.example/bot$token/getMe")" 'has been revoked'
  same "$(grep -cF "$BOT" "$SCRATCH/requests")" 2
}

Places.ATokenInAPathIsNeitherEchoedNorRecorded() {
  start_box 'in_path = true'
  reply=$(fetch -i "https://api.example/moved/$token")
  holds "$reply" "/moved/$token/" "%2Fmoved%2F$token"
  lacks "$reply" made-up-bot
  holds "$(curl -sSi "https://api.example/moved/$BOT")" "/moved/$BOT/"

  # This one fails after the token has been put in.
  holds "$(fetch -i "https://api.example/vanish/$token")" 502
  same "$(last_target)" "/vanish/$BOT"
  was_logged box "/vanish/$token.*unreachable\|unreachable.*/vanish/$token"
  paddock log --json box >~/log
  finds_none grep -rlaF made-up-bot "$PADDOCK_HOME" ~/log
}

Places.AGlobMarksThePlaceInAPathAndKeepsOtherKeysOutOfIt() {
  start_box 'in_path = true' "paths = ['/bot*/**']"
  starts "$(fetch "https://api.example/bot$token/getMe")" hello
  same "$(last_target)" "/bot$BOT/getMe"
  for path in bot9:theirs/send "bot9:theirs/$token" "%62ot9:theirs/send"; do
    holds "$(fetch "https://api.example/$path")" "not this sandbox's placeholder"
  done
  fetch "https://api.example/files/$token"
  same "$(last_target)" "/files/$token"
  was_logged box credential.withheld
}

Places.RefuseATokenTooShortToBeScrubbed() {
  BOT=fifteen-letters start_box 'in_path = true' 'in_frames = true'
  holds "$(fetch "https://api.example/$token")" 'under 16 bytes'
  fails talk mirror
  holds "$err" 502
  BOT=sixteen--letters paddock rotate box
  starts "$(fetch "https://api.example/$token")" hello
}

Places.ATextMessageGetsTheTokenAndItsEchoLosesIt() {
  start_box 'in_frames = true' "paths = ['/mirror']"
  talk mirror/elsewhere
  same "$(last_messages)" "login $token"$'\n'"$token"
  never_logged box credential.used

  same "$(talk mirror)" "login $token"$'\n'"$token"
  same "$(last_messages)" "login $BOT"$'\n'"$token"
  was_logged box 'credential.used.*bot'
  finds_none grep -rlaF made-up-bot "$PADDOCK_HOME"
}

Places.ARevocationCutsAWebSocket() {
  start_box 'in_frames = true'
  {
    code_of talk mirror waiting
    touch ended
  } &
  eventually test -e waiting
  absent ended
  paddock revoke box bot
  eventually test -e ended
  fails talk mirror
  holds "$err" 403
}

Places.OauthAsksForEachResourceItsOwnToken() {
  cat >~/p.toml <<'END'
network.allow = ['api.example']
END
  for name in A B unknown; do
    cat >>~/p.toml <<END
[credentials.$name]
type = 'oauth-client'
from = 'env:KEY'
client_id = 'app'
token_url = 'https://other.example/token/3600'
resource = 'https://api.example/$name'
env = '$name'
hosts = ['api.example']
END
  done
  paddock run -d -n box -p ~/p.toml -- sleep 200
  for name in A B unknown; do
    reply=$(fetch -H "Authorization: $(paddock exec box -- printenv "$name")" https://api.example/x)
    same "$(upstream_saw '[r["body"] for r in rows if r["body"]][-1]')" \
      "grant_type=client_credentials&resource=https%3A%2F%2Fapi.example%2F$name"
  done
  holds "$reply" 'answered 400 invalid_target' resource
  same "$(upstream_saw '*[r["headers"]["authorization"] for r in rows if not r["body"]]')" \
    'made-up-access-token-1 made-up-access-token-2'

  sed -i "s|https://api.example/A|api.example|" ~/p.toml
  exits 125 paddock run -p ~/p.toml -- true
  holds "$err" 'write a whole URI'
}
