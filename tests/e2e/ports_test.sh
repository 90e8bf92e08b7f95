# shellcheck shell=bash
# The proxy through which programs and browsers reach a sandbox's ports.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

PAGES=127.0.0.1:7481

# start_proxy [LINE...] starts a daemon with those lines in [ports].
start_proxy() {
  mkdir -m 700 "$PADDOCK_HOME"
  {
    listener
    printf '%s\n' '[ports]' "listen = \"$PAGES\"" "$@"
    token reader 'scopes = ["read"]'
    token ci 'scopes = ["run"]' 'sandboxes = ["ci-*"]'
    token runner 'scopes = ["run"]'
  } >"$PADDOCK_HOME/daemon.toml"
  cp -r "$SOURCE/tests/e2e/ports/site.js" "$AGENTS/ws" .
}

# share NAME PORT [MEMBERS] sets $url, $token and $link.
share() {
  read -r url token link < <(tcp runner "/v1/sandboxes/$1/ports" -d "{\"port\": $2 ${3:-}}" |
    query '*(rows[0][name] for name in ("url", "token", "link"))')
}

# open_site NAME [ADDRESS [OPTION...]] serves on port 3000, and shares that.
open_site() {
  paddock run -d -n "$1" "${@:3}" -- node site.js 3000 "${2:-127.0.0.1}" >/dev/null
  share "$1" 3000
  eventually visit / -f -o /dev/null
}

# visit PATH CURL_OPTION... is a program's request, and `at URL CURL_OPTION...` one by a host's name.
visit() { curl -sS -H "Paddock-Port-Token: $token" "http://$PAGES$1" "${@:2}"; }
at() { curl -sS --connect-to "::$PAGES" "$@"; }
reply_holds() { holds "$(cat "$SCRATCH/reply")" "$1"; }

# Sets $cookie to the header that a browser sends once it has followed the link.
log_in() { cookie="Cookie: $(at "$link" -i | grep -o '__Host-paddock=[^;]*')"; }

# Has two jobs hold a stream of events and a WebSocket open.
open_streams() {
  curl -sN -H "Paddock-Port-Token: $token" "$PAGES/events" >~/events &
  stream=$!
  NODE_PATH=$AGENTS node "$SOURCE/tests/e2e/ports/talk.js" "$token" >~/talk &
  eventually grep -q 'data: first' ~/events
  eventually grep -q 'got hello' ~/talk
}

streams_get_cut() {
  eventually grep -q closed ~/talk
  fails wait "$stream"
}

Ports.ATokenOpensOnePortOfOneSandbox() {
  start_proxy
  open_site six ::1
  other=$url
  open_site box
  same "$(at "$url" -H "Paddock-Port-Token: $token")" '<h1>site</h1>'
  answers 403 at "$url"
  answers 403 at "$url" -H 'Authorization: Bearer made-up-runner'
  answers 403 at "$url" -H "Paddock-Port-Token: AAAA$token"
  answers 403 at "$other" -H "Paddock-Port-Token: $token"
  answers 403 at "${url/3000/3001}" -H "Paddock-Port-Token: $token"
  answers 403 at "${link/3000/3001}"
  answers 403 at "$other${link#"$url"}"
  answers 403 tcp reader /v1/sandboxes/box/ports -d '{"port": 3000}'
  answers 404 tcp ci /v1/sandboxes/box/ports -d '{"port": 3000}'
  answers 400 tcp runner /v1/sandboxes/box/ports -d '{"port": 3000, "expires_in": 604801}'

  # The API is not served here, and a token outlasts the daemon.
  same "$(visit /v1/status)" '<h1>site</h1>'
  same "$(paddock log box | grep -c port.reached)" 1
  was_logged box 'port.reached.*runner'
  kill_daemon
  paddock ls >/dev/null
  answers 200 visit /
}

Ports.APageSeesNoCredentialAndRidesNoLogin() {
  start_proxy
  open_site box
  log_in
  own=(-H "$cookie; theme=dark" -H 'Sec-Fetch-Site: same-origin')
  holds "$(at "$url/headers" "${own[@]}")" '"cookie":"theme=dark"'
  holds "$(visit /headers -H "$cookie" -H 'Authorization: Bearer its-own')" 'Bearer its-own'
  answers 400 visit / -H 'Authorization: Bearer made-up-runner'
  answers 400 visit / -H 'X-API-Key: made-up-runner'

  answers 200 at "$url" -H "$cookie" -H "Origin: $url"
  answers 403 at "$url/ridden" -H "$cookie" -H "Origin: ${url/3000/3001}"
  answers 403 at "$url/ridden" -H "$cookie" -H 'Sec-Fetch-Site: same-site'
  answers 403 at "$url/ridden" -H "$cookie"
  answers 403 at "$url/.paddock/enter" -H "$cookie" -H 'Sec-Fetch-Site: same-site'
  answers 403 at "$url/ridden" "${own[@]}" -H 'Service-Worker: script'
  seen=$(visit /seen)
  for hidden in "$token" "${cookie#*=}" made-up-runner ridden; do lacks "$seen" "$hidden"; done

  head=$(at "$url/cookies" -i "${own[@]}")
  holds "$head" 'wide=1; Path=/'
  lacks "$head" __Host-paddock
  lacks "$head" Clear-Site-Data
}

Ports.TheDaemonsOwnListenersAreNotReached() {
  start_proxy
  open_site box 127.0.0.1 --forward 7481
  for port in 80 443 7481 68536; do
    answers 400 tcp runner /v1/sandboxes/box/ports -d "{\"port\": $port}"
  done
  answers 400 visit / --request-target http://paddock.internal/
  holds "$(paddock exec box -- curl -s --noproxy '*' -H "Paddock-Port-Token: $token" "$PAGES")" \
    'from a jail'
}

Ports.LargeBodiesTakeBoundedMemory() {
  start_proxy
  open_site box
  status=/proc/$(daemon_status pid)/status
  before=$(awk '/VmHWM/ { print $2 }' "$status")
  same "$(visit /large | visit /count -T -)" $((200 << 20))
  compare "$(awk '/VmHWM/ { print $2 }' "$status")" -lt $((before + 100 * 1024))
}

Ports.AccessEndsWithItsTokenOrItsTime() {
  start_proxy
  open_site box
  log_in
  open_streams
  sed -i '$s/run/read/' "$PADDOCK_HOME/daemon.toml"
  kill -HUP "$(daemon_status pid)"
  streams_get_cut
  answers 403 visit /
  reply_holds revoked
  answers 403 at "$url" -H "$cookie" -H "Origin: $url"
  answers 403 at "$link"

  token=$(api /v1/sandboxes/box/ports -d '{"port": 3000, "expires_in": 1}' | query 'rows[0]["token"]')
  visit /events -N &>/dev/null || true
  answers 403 visit /
  reply_holds expired
}

Ports.ASandboxThatCannotAnswerSaysWhy() {
  start_proxy
  open_site box
  paddock freeze box
  answers 409 visit /
  reply_holds 'is frozen'
  paddock thaw box
  answers 200 visit /
  share box 3001
  answers 502 visit /
  reply_holds 'no server answers on port 3001'
  paddock stop box
  answers 409 visit /
  reply_holds 'is not running'
  paddock rm box
  answers 404 visit /
}

Ports.BeyondLoopbackThereIsOnlyTls() {
  PAGES=0.0.0.0:7481 start_proxy 'domain = "pages.test"'
  paddock run -d -n box -- node site.js 3000 >/dev/null
  share box 3000
  matches "$url" '^https://3000-[0-9a-f]{16}\.pages\.test:7481$'
  eventually at "$url" -f --cacert "$PADDOCK_HOME/ca/ca.pem" -H "Paddock-Port-Token: $token"
  fails visit /

  printf 'certificate = "%s"\nkey = "%s"\n' "$SCRATCH/api.pem" "$SCRATCH/api.key" >~/named
  sed -i "/^domain/r $HOME/named" "$PADDOCK_HOME/daemon.toml"
  kill -HUP "$(daemon_status pid)"
  eventually curl -sf --cacert "$SCRATCH/api.pem" -H "Paddock-Port-Token: $token" "https://$PAGES"
}

has_dozed_off() { as 5001 ls -a | grep -E "^$1 +(stopped|asleep)" >/dev/null; }

# tags: root-only
Ports.VisitsKeepAServicesSandboxAwake() {
  start_e2b_service
  echo 'limits.idle = "3s"' >etc/offline.toml
  reload ok
  as 5001 run -d -n box -p offline -- python3 -m http.server -b 127.0.0.1 3000 &>/dev/null
  token=$(api_as 5001 /v1/sandboxes/box/ports -d '{"port": 3000}' | query 'rows[0]["token"]')
  holds "$(api_as 5002 /v1/sandboxes/box/ports -d '{"port": 3000}')" not-found
  # The idle sandbox began later, and sleeps first.
  eventually visit / -f -o /dev/null
  as 5001 run -d -n idle -p offline -- sleep 200
  for _ in {1..600}; do
    answers 200 visit /
    if has_dozed_off idle; then break; fi
    sleep 0.1
  done
  answers 200 visit /
  eventually has_dozed_off box
  answers 409 visit /
  reply_holds 'is asleep'
}

# browse_two_sites [LINE...]. Playwright needs a newer Node than the system may have.
browse_two_sites() {
  needs_conda
  start_proxy "$@"
  open_site neighbour
  neighbours=$link
  open_site box
  OPENSSL_CONF=/dev/null "$TOOLS/bin/node" "$SOURCE/tests/e2e/ports/browser.mjs" "$link" "$neighbours"
}

# tags: full
Ports.ChromiumKeepsPagesApartOnLocalhost() {
  browse_two_sites
}

# tags: full
Ports.ChromiumKeepsPagesApartInOneDomain() {
  browse_two_sites 'domain = "pages.test"'
}

Ports.E2bsHostsAndHeadersReachAServer() {
  start_e2b
  NODE_EXTRA_CA_CERTS=$PADDOCK_HOME/ca/ca.pem sdk ports reachesAServer paddock
}

# tags: root-only
Ports.E2bsHostsAndHeadersReachAServerOnAService() {
  start_e2b_service
  NODE_EXTRA_CA_CERTS=$SCRATCH/state/ca/ca.pem sdk ports reachesAServer \
    env HOME="$SCRATCH/user5001" PADDOCK_SOCKET="$SOCKET" \
    setpriv --reuid 5001 --regid 5001 --clear-groups paddock
}
