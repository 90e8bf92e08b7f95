# shellcheck shell=bash
# What a jail reaches on the network, what is refused, and how bytes are carried.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# The first rule's host is tunnelled, and the second's is inspected for the sake of its methods.
TUNNELLED=allowed.example
INSPECTED='GET,HEAD,PUT allowed.example'

# Both ways out of a jail: through the proxy, and captured.
CURLS=('curl -sS -m 60' "curl -sS -m 60 --noproxy '*'")

set_up_Egress() { arrange start_upstream; }

# fetch RULE CURL_ARGUMENT...
fetch() { paddock run --allow "$1" -- curl -sS "${@:2}"; }
fetch_in_box() { paddock exec box -- curl -sS "$@"; }

requests_received() { upstream_saw 'len(rows)'; }

Egress.ReachesAnAllowedHostWithAndWithoutProxyVariables() {
  for rule in "$TUNNELLED" "$INSPECTED"; do
    for scheme in https http; do
      for curl in curl 'env -i curl'; do
        exits 0 jailed --allow "$rule" -- "$curl -sS $scheme://allowed.example/"
        same "$out" 'hello from allowed.example'
        same "$err" ''
      done
    done
  done
}

Egress.RefusesAnUnlistedNameReadably() {
  for curl in "${CURLS[@]}"; do
    for scheme in https http; do
      exits 0 jailed --rm -n box --allow allowed.example -- "$curl -i $scheme://other.example/"
      holds "$out" ' 403 ' 'no rule allows it' 'paddock allow box other.example'
      holds "$err" '--allow other.example'
    done
  done
  holds "$(paddock run -- curl -sS https://allowed.example/)" 'Paddock refused'
  same "$(requests_received)" 0

  same "$(fetch other.example https://other.example/)" 'hello from other.example'
  same "$(requests_received)" 1
}

Egress.TheSuggestedCommandAllowsItInARunningJail() {
  paddock run -d -n box --allow 'GET other.example/docs/**' -- sleep 60
  for place in allowed.example/ other.example/more; do
    suggestion=$(fetch_in_box "https://$place" | grep -o 'paddock allow.*')
    eval "$suggestion"
    same "$(fetch_in_box "https://$place")" "hello from ${place%/*}"
  done
  same "$(fetch_in_box -o /dev/null -w '%{http_code}' https://other.example/else)" 403
}

Egress.RefusesARawAddressUnlessARuleNamesIt() {
  holds "$(fetch "$TUNNELLED" "http://$UPSTREAM/")" 'Paddock refused'
  exits 7 fetch "$TUNNELLED" --noproxy '*' "http://$UPSTREAM/"
  same "$(requests_received)" 0
  same "$(fetch "$UPSTREAM" "http://$UPSTREAM/")" "hello from $UPSTREAM"
}

Egress.LetsNoUdpOut() {
  cat >send.py <<'END'
import socket, sys
for host in ("allowed.example", "11.22.33.1", "127.0.0.1"):
    try:
        socket.socket(type=socket.SOCK_DGRAM).sendto(sys.argv[1].encode(), (host, 9999))
    except OSError:
        pass
END
  cat >receive_one.py <<'END'
import socket
listener = socket.socket(type=socket.SOCK_DGRAM)
listener.bind(("", 9999))
open("bound", "w")
print(listener.recv(99).decode())
END
  python3 receive_one.py >first &
  eventually test -e bound
  paddock run --allow allowed.example:9999 --allow 11.22.33.1:9999 -- python3 send.py inside
  python3 send.py outside
  wait $!
  same "$(cat first)" outside

  # A name is answered in the jail, with a made-up address.
  starts "$(paddock run -- getent ahostsv4 allowed.example)" 198.18.
}

Egress.KeepsTheHostsOwnAddressesOutOfReach() {
  echo served >page
  python3 -m http.server 8000 &
  eventually curl -sf -o /dev/null http://127.0.0.1:8000/page
  echo 'network.private = ["127.0.0.0/8", "11.22.33.1"]' >~/private.toml

  exits 7 fetch 127.0.0.1:8000 http://127.0.0.1:8000/page
  for host in inward.example own.example; do
    proxied=(curl -sS --noproxy '' "http://$host:8000/page")
    holds "$(paddock run --allow '*:8000' -- "${proxied[@]}")" network.private
    same "$(paddock run --allow '*:8000' -p ~/private.toml -- "${proxied[@]}")" served
  done
  holds "$(fetch '*:8000' --noproxy '*' http://inward.example:8000/page)" network.private
}

issuer_under() { fetch "$1" -o /dev/null -w '%{certs}' https://allowed.example/ | grep ^Issuer; }

Egress.TunnelsUnlessItMustInspect() {
  holds "$(issuer_under "$TUNNELLED")" upstream
  holds "$(issuer_under "$INSPECTED")" 'Paddock jail authority'
}

status_under_profile() {
  paddock run -p ~/p.toml -- curl -sS --path-as-is -o /dev/null -w '%{http_code}' "$@"
}

Egress.JudgesMethodsAndPaths() {
  cat >~/p.toml <<'END'
[network]
allow = ["GET api.example/repos/acme/**", "allowed.example"]
deny = ["allowed.example/admin/**"]
END
  acme=https://api.example/repos/acme
  same "$(status_under_profile "$acme/x")" 200
  same "$(status_under_profile -X DELETE "$acme/x")" 403
  same "$(status_under_profile -H 'X-HTTP-Method-Override: DELETE' "$acme/x")" 403
  same "$(status_under_profile "$acme/../evil")" 403

  same "$(status_under_profile https://allowed.example/administer)" 200
  holds "$(paddock run -p ~/p.toml -- curl -sS https://allowed.example//Admin/x)" \
    'the deny rule "allowed.example/admin/**"'
  same "$(requests_received)" 2
}

Egress.InsistsThatAllNamesAgree() {
  for rule in "$TUNNELLED" "$INSPECTED"; do
    holds "$(fetch "$rule" -H 'Host: other.example' http://allowed.example/)" 'names another host'
    attempt fetch "$rule" -k --connect-to ::allowed.example: https://other.example/
    holds "$err" 'TLS handshake names another host, other.example'
  done
  holds "$(fetch "$INSPECTED" -H 'Host: other.example' https://allowed.example/)" \
    'names another host'
  same "$(requests_received)" 0
  starts "$(fetch "$INSPECTED" -H 'Host: ALLOWED.example.' https://allowed.example/)" hello
}

Egress.VerifiesTheServerAndFollowsNoRedirect() {
  holds "$(fetch 'GET miscertified.example' -i https://miscertified.example/)" 502 certificate
  holds "$(fetch absent.example -i https://absent.example/)" 502 'cannot resolve absent.example'
  holds "$(fetch "$INSPECTED" -L https://allowed.example/redirect)" \
    'Paddock refused GET other.example/'
  same "$(upstream_saw '[row["target"] for row in rows]')" "['/redirect']"
}

Egress.CarriesOtherPortsThatARuleNames() {
  cat >talk.py <<'END'
import socket
own = socket.create_server(("", 5432))
far = socket.create_connection(("allowed.example", 5432))
print(far.recv(99).decode(), end="")
far.sendall(b"ping\n")
far.shutdown(socket.SHUT_WR)
print(far.makefile().read(), end="")
END
  same "$(paddock run --allow allowed.example:5432 -- python3 talk.py)" $'welcome\nPING'
  attempt paddock run -n box --allow allowed.example:5433 -- python3 talk.py
  holds "$err" 'paddock allow box allowed.example:5432'
  lacks "$out" welcome

  for curl in "${CURLS[@]}"; do
    same "$(jailed --allow allowed.example:8443 -- "$curl https://allowed.example:8443/")" \
      'hello from allowed.example:8443'
    attempt jailed --allow allowed.example -- "$curl https://allowed.example:8443/"
    holds "$err" 'refused allowed.example:8443'
    lacks "$out" hello
  done
}

Egress.ForwardsARequestAsItCameOnAPooledConnection() {
  target='/@a%2fb//c?x=%20&y=|'
  paddock run -d -n box --allow "$INSPECTED" -- sleep 60
  fetch_in_box -H 'X-Empty;' -H 'Accept:' "https://allowed.example$target"
  holds "$(fetch_in_box -I https://allowed.example/)" 'content-length: 27'
  fetch_in_box -X PUT -d '' https://allowed.example/

  same "$(upstream_saw 'rows[0]["target"]')" "$target"
  same "$(upstream_saw '*sorted(rows[0]["headers"])')" 'host user-agent x-empty'
  same "$(requests_received)" 3
  same "$(upstream_saw 'len({row["port"] for row in rows})')" 1
}

Egress.StreamsLargeBodiesIntact() {
  sent=$(head -c 30000000 /dev/urandom | tee data | sha256sum)
  served=$(curl -sS https://allowed.example/download/40 | sha256sum)
  for rule in "$TUNNELLED" "$INSPECTED"; do
    same "$(fetch "$rule" -T data https://allowed.example/upload)" "$sent"
    same "$(jailed --allow "$rule" -- 'cat data | curl -sS -T - https://allowed.example/upload')" \
      "$sent"
    same "$(fetch "$rule" https://allowed.example/download/40 | sha256sum)" "$served"
  done
}

Egress.PassesBytesOnAtOnceAndNeverHidesACut() {
  fetch 'GET allowed.example' -N https://allowed.example/drip >got &
  eventually grep -qs first got
  touch "$SCRATCH/go"
  wait $!
  same "$(cat got)" $'first\nsecond'

  fails fetch "$INSPECTED" https://allowed.example/cut
  holds "$err" 'curl: ('
}

daemon_peak_kib() { awk '/VmHWM/ { print $2 }' "/proc/$(daemon_status pid)/status"; }
size_of() { stat -c %s "$1"; }

has_stopped_growing() {
  local before
  before=$(size_of "$1")
  sleep 0.5
  [[ $before != 0 && $before == "$(size_of "$1")" ]]
}

download_for_a_late_reader() {
  curl -sS https://allowed.example/download/400 | {
    until [ -e resume ]; do sleep 0.05; done
    wc -c
  }
}

upload_to_a_late_reader() {
  for _ in $(seq 400); do
    printf . >>sent
    head -c 1M /dev/zero
  done | curl -sSf -T - https://allowed.example/upload/go
}

# Each transfer is 400 MiB and stalls at the far end; the daemon must not soak it up. The sender
# adds a byte to a file for each MiB.
# tags: full
Egress.ASlowSideHoldsTheFastOneUp() {
  paddock run -d -n box --allow 'GET,PUT allowed.example' -- sleep 200
  fetch_in_box https://allowed.example/
  peak_before=$(daemon_peak_kib)
  touch "$SCRATCH/progress" sent

  paddock exec box -- bash -c "$(script_of download_for_a_late_reader)" >size &
  eventually has_stopped_growing "$SCRATCH/progress"
  compare "$(size_of "$SCRATCH/progress")" -lt 100
  touch resume
  wait $!
  same "$(cat size)" $((400 << 20))

  paddock exec box -- bash -c "$(script_of upload_to_a_late_reader)" &
  eventually has_stopped_growing sent
  compare "$(size_of sent)" -lt 100
  touch "$SCRATCH/go"
  wait $!
  compare "$(daemon_peak_kib)" -lt $((peak_before + 16384))
}

Egress.AnswersAClientThatHasFinishedSending() {
  cat >ask.py <<'END'
import socket
far = socket.create_connection(("allowed.example", 80))
far.sendall(b"GET / HTTP/1.0\r\n\r\n")
far.shutdown(socket.SHUT_WR)
print(far.makefile().read())
END
  holds "$(paddock run --allow "$TUNNELLED" -- python3 ask.py)" 'hello from allowed.example'
}

send_raw() {
  exec 3<>/dev/tcp/allowed.example/80
  # A request that is refused early may find the connection closed.
  (printf %b "$1" >&3) || true
  cat <&3 || true
}

reply_to() { paddock run --allow "$TUNNELLED" -- bash -c "$(script_of send_raw)" send "$1"; }

Egress.RefusesMalformedRequests() {
  start='PUT / HTTP/1.1\r\nHost: allowed.example\r\nConnection: close\r\n'
  chunked='Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n'
  starts "$(reply_to "${start}Content-Length: 5\r\n$chunked")" 'HTTP/1.1 400'
  starts "$(reply_to "${start}Transfer-Encoding: gzip\r\n\r\n")" 'HTTP/1.1 400'
  starts "$(reply_to "${start}Host: other.example\r\n\r\n")" 'HTTP/1.1 400'
  starts "$(reply_to "${start}X: $(printf %070000d 0)\r\n\r\n")" 'HTTP/1.1 431'
  starts "$(reply_to 'nonsense\r\n\r\n')" 'HTTP/1.1 400'
  same "$(requests_received)" 0
  starts "$(reply_to "${start}X: $(printf %060000d 0)\r\n$chunked")" 'HTTP/1.1 200'
}

Egress.PutsEveryDecisionOnTheTimeline() {
  paddock run -n box --allow allowed.example --allow 'GET api.example' -- \
    curl -sS https://allowed.example/ 'https://api.example/a?token=hush' https://other.example/
  decisions='*((r["kind"], r["host"], r.get("rule")) for r in rows if "host" in r), sep="\n"'
  same_lines "$(paddock log --json box | query "$decisions")" <<'END'
('net.tunnel', 'allowed.example', 'allowed.example')
('net.request', 'api.example', 'GET api.example')
('net.refused', 'other.example', None)
END

  # The query is sent, and left out of the record.
  same "$(upstream_saw 'rows[-1]["target"]')" '/a?token=hush'
  request=$(paddock log box | grep net.request)
  holds "$request" 'path=/a '
  lacks "$request" hush
}

Egress.RefusesWhatItCannotRecord() {
  paddock run -d -n box --allow allowed.example -- sleep 60
  fetch_in_box -f https://allowed.example/
  in_database "CREATE TRIGGER full BEFORE INSERT ON events
    WHEN new.kind LIKE 'net.%' BEGIN SELECT raise(FAIL, 'disk is full'); END"
  for scheme in https http; do
    holds "$(fetch_in_box -i "$scheme://allowed.example/")" 503 'disk is full'
  done
  same "$(requests_received)" 1
}
