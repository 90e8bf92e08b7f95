# shellcheck shell=bash
# The dashboard: its server's checks, and its pages in Chromium and in jsdom.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

HERE=$SOURCE/tests/e2e/dashboard

set_up_Dashboard() {
  arrange start_upstream
  cp "$HERE/agent.py" .
  cat >~/p.toml <<'END'
llm.hosts = ["allowed.example"]
network.allow = ["allowed.example"]
network.ask = ["POST api.example/pay"]
[[tools]]
name = "Bash"
match = "push"
action = "ask"
END
}

set_up_Picture() { set_up_Dashboard; }

open_box() { paddock run -d -n "${1:-box}" -p ~/p.toml -- sleep 280 >/dev/null; }
state_of_box() { paddock ls --json | query 'rows[0]["state"]'; }

# serve [OPTION...] starts the dashboard, and sets $ui to its pid, $link, $site and $auth.
serve() {
  : >~/link
  paddock ui --no-open "$@" >~/link &
  ui=$!
  eventually grep -q token= ~/link
  link=$(cat ~/link)
  site=${link%/#*}
  auth="Authorization: Bearer ${link#*=}"
}

# status_of PATH [CURL_OPTION...]
status_of() { curl -s --path-as-is -o /dev/null -w '%{http_code}' "$site$1" "${@:2}"; }

# browse SCENE [SCRIPT]. Playwright needs a newer Node than the system may have.
browse() {
  needs_conda
  OPENSSL_CONF=/dev/null "$TOOLS/bin/node" "$HERE/${2:-browser}.mjs" "$1" "$link"
}

# tags: full
Dashboard.ChromiumLogsInAndAnswersLiveRequests() {
  open_box
  serve
  browse approve
  holds "$(paddock log box | grep approval.granted)" via=dashboard
  holds "$(paddock log box)" approval.forgotten
  same "$(upstream_saw '*(r["body"][:4] for r in rows)')" '<img thir'
}

# tags: full
Dashboard.TheTimelineShowsHostileTextAsTextAndAllowsAHost() {
  open_box
  serve
  browse timeline
  same "$(state_of_box)" stopped
}

Dashboard.EveryViewShowsHostileTextAsText() {
  open_box
  serve
  node --experimental-vm-modules --no-warnings "$HERE/hostile_text.mjs" "$link"
}

# tags: full
Dashboard.TheTimelineShowsWhatChangedInTheFiles() {
  jailed -n box -- 'echo "<img src=x onerror=alert(1)><script>alert(2)</script>" >.envrc'
  serve
  browse changes
}

# tags: full
Dashboard.ALongTimelineComesAPageAtATime() {
  open_box
  paddock stop box
  kill_daemon -TERM
  in_database "
    INSERT INTO events (sandbox, seq, time, kind, payload, digest, chain)
    SELECT sandboxes.id, value, 0, 'future.kind',
           iif(value < 100999, json_object('n', value), NULL), x'00', x'00'
    FROM sandboxes, generate_series(1000, 100999) ORDER BY value"
  serve
  browse long
}

# add_turn_events gives box the events of 7,000 turns, more than the daemon looks through at once.
add_turn_events() {
  kill_daemon -TERM
  in_database "
    INSERT INTO events (sandbox, seq, time, kind, payload, digest, chain)
    SELECT sandboxes.id, 1000 + value, 0, 'llm.turn', json_object('turn', value), x'00', x'00'
    FROM sandboxes, generate_series(101, 7000) ORDER BY value"
}

# tags: full
Dashboard.TheFilterFindsWhatARowSaysInAllOfATimeline() {
  jailed -n box -- true
  add_turn_events
  serve
  exits 0 browse filter finding
}

# tags: full
Dashboard.BackAndNewEventsKeepThePlace() {
  open_box
  add_turn_events
  serve
  exits 0 browse place finding
}

# tags: full
Dashboard.ASearchIsFreshEachTimeAndTellsOfAnError() {
  open_box
  serve
  exits 0 browse search finding
}

# tags: full
Dashboard.TheRowsOfAnAllowedHostSaySo() {
  open_box
  serve
  browse allow finding
  same "$(paddock log box | grep -c profile.changed)" 2
}

# tags: full
Dashboard.TheTimelineMarksWhatItCuts() {
  open_box
  serve
  exits 0 browse cuts finding
}

# tags: full
Dashboard.FindsASandboxAmongHundreds() {
  exits 3 paddock run -n broken -- sh -c 'exit 3'
  open_box
  kill_daemon -TERM
  in_database "
    INSERT INTO sandboxes (id, owner, name, project, settings, profile, seed, created_at)
    SELECT printf('%016x', value), owner, 'old-' || value, '/srv/p' || (value % 3), settings,
           profile, seed, value
    FROM sandboxes, generate_series(1, 300) WHERE name = 'broken'"
  serve
  exits 0 browse list finding
}

Dashboard.TheListSaysWhyASandboxEnded() {
  open_box
  same "$(paddock ls --json | query 'rows[0].get("end_reason")')" None
  paddock stop box
  same "$(paddock ls --json | query 'rows[0]["end_reason"]')" stopped
}

Dashboard.ChecksTokenHostOriginAndRoute() {
  open_box
  serve --host desk.example
  same "$(status_of /v1/sandboxes -H "$auth")" 200
  same "$(status_of /v1/sandboxes)" 401
  same "$(status_of /v1/sandboxes -H "${auth}0")" 401

  same "$(status_of / -H 'Host: desk.example')" 200
  same "$(status_of / -H 'Host: other.example')" 403

  box=/v1/sandboxes/box
  same "$(status_of "$box/thaw" -X POST -H "$auth" -H "Origin: $site")" 204
  for origin in Origin: 'Origin: null' 'Origin: http://127.0.0.1:1'; do
    same "$origin $(status_of "$box/thaw" -X POST -H "$auth" -H "$origin")" "$origin 403"
  done

  for path in "$box"/{exec,start,thaw/../exec} "$box%2Fexec/thaw" /v1/sandboxes; do
    status=$(status_of "$path" -H "$auth" -H "Origin: $site" -d '{"command": ["true"]}')
    same "$path $status" "$path 404"
  done
  kill "$ui"
  wait "$ui"

  serve
  headers=$(curl -sI -X GET "$site/")
  holds "$headers" "default-src 'none'" "frame-ancestors 'none'" require-trusted-types-for
  holds "$headers" nosniff no-referrer
  lacks "$headers" unsafe
}

# tags: full
Dashboard.ACardShowsAllThatIsAskedAndNoJson() {
  open_box
  serve
  browse cards believable
}

# tags: full
Dashboard.ACallThatIsAllowedDuringAFreezeRunsAfterTheThaw() {
  open_box
  serve
  browse frozen believable
  present ran
}

# tags: full
Dashboard.RememberedAnswersShowWhatTheyCover() {
  open_box
  serve
  browse remembered believable
}

# tags: full
Dashboard.ASuspendedServerShowsAsNotConnected() {
  open_box
  serve
  UI=$ui browse suspended believable
}

# tags: full
Dashboard.AViewThatCannotBeRefreshedSaysSo() {
  open_box
  serve
  browse stale believable
}

# tags: full
Dashboard.AForkShowsWhatItsSourceHadSpent() {
  open_box
  serve
  browse fork believable
}

# Only root may see which program a daemon runs.
# tags: root-only
Dashboard.AfterAnUpgradeAnOpenTabStartsTheNewProgram() {
  mkdir ~/bin
  cp "$(command -v paddock)" ~/bin/paddock
  PATH=~/bin:$PATH serve
  cp ~/bin/paddock ~/bin/new
  mv ~/bin/new ~/bin/paddock
  kill_daemon -TERM
  same "$(status_of /v1/status -H "$auth")" 200
  same "$(stat -Lc %i "/proc/$(daemon_status pid)/exe")" "$(stat -c %i ~/bin/paddock)"

  rm ~/bin/paddock
  kill_daemon -TERM
  holds "$(curl -s "$site/v1/status" -H "$auth")" 'has been removed'
}

# tags: root
Dashboard.AJailWithTheTokenIsRefusedThroughAForwardedPort() {
  serve --listen 8400
  paddock run -d -n box --forward 8400 -- sleep 100
  same "$(status_of /v1/approvals -H "$auth")" 200
  exits 0 paddock exec box -- curl -so /dev/null -w '%{http_code}' "$site/v1/approvals" -H "$auth"
  same "$out" 403
}

Dashboard.OffLoopbackItNeedsTls() {
  exits 125 paddock ui --listen 11.22.33.1:8400
  holds "$err" 'needs --certificate and --key'
  exits 125 paddock ui --listen x
  holds "$err" '--listen takes a port'

  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own.example \
    -keyout ~/key -out ~/certificate
  serve --listen 11.22.33.1:8400 --host own.example --certificate ~/certificate --key ~/key
  same "$site" https://own.example:8400
  same "$(status_of /v1/status -H "$auth" --cacert ~/certificate)" 200
}

# To look at. As root it would only make the same pictures again.
# tags: full user-only
Picture.OfTheDashboard() {
  git add .
  open_box docs-site
  paddock stop docs-site
  open_box migrate
  open_box checkout
  serve
  browse pictures
  present "$RESULTS"/kept/{approval,phone,overview}.png
}
