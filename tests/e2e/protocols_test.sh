# shellcheck shell=bash
# HTTP/1.1 and HTTP/2 on both sides of the proxy, company networks, and the proxy's ceilings.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"

# The first speaks HTTP/1.1 alone. The second, once it is started, speaks HTTP/2 alone.
SERVERS=(allowed.example allowed.example:9443)
HELLO='hello from allowed.example'

set_up_Protocols() {
  arrange start_upstream
  cat >~/p.toml <<'END'
network.allow = ['GET,HEAD,PUT,POST allowed.example', 'GET,PUT,POST allowed.example:9443']
END
}

inspected() { paddock run -p ~/p.toml -- "$@"; }

# Puts nghttpx in front of the same routes.
start_http2() {
  far ip link set lo up
  far nghttpx --conf=/dev/null --single-process -f '*,9443' -b "$UPSTREAM,80" --npn-list=h2 \
    --no-ocsp --backend-connections-per-host=200 "$SCRATCH/key.pem" "$SSL_CERT_FILE" \
    &>"$SCRATCH/nghttpx.log" &
  eventually curl -sf -o /dev/null https://allowed.example:9443/unlogged
}

start_cutting_server() {
  read -r _ < <(far node "$SOURCE/tests/e2e/protocols/cutting_server.js")
}

# of_last_request EXPRESSION, over r.
of_last_request() { upstream_saw "*[$1 for r in rows[-1:]]"; }

# tags: full
Protocols.BothVersionsWorkOnBothLegs() {
  arrange start_http2
  upload_sum=$(head -c 5000000 /dev/urandom | tee data | sha256sum)
  download_sum=$(curl -sS https://allowed.example/download/6 | sha256sum)

  for server in "${SERVERS[@]}"; do
    for version in 1.1 2; do
      echo "HTTP/$version to $server"
      curl=(inspected curl -sS "--http$version")
      same "$("${curl[@]}" "https://$server/upload" -T data)" "$upload_sum"
      same "$("${curl[@]}" "https://$server/upload" -T - < <(cat data))" "$upload_sum"
      same "$("${curl[@]}" "https://$server/download/6" | sha256sum)" "$download_sum"
      trailer=$("${curl[@]}" "https://$server/trailers" -D - | grep -i ^x-sum)
      same "${trailer,,}" $'x-sum: 42\r'

      exits 0 "${curl[@]}" "https://$server/@a%2fb?x=%20&y=|" -o /dev/null -w '%{http_version}'
      same "$out" "$version"
      same "$(of_last_request 'r["headers"]["host"]')" "$server"
      if [ "$server" = allowed.example ]; then
        same "$(of_last_request 'r["target"]')" '/@a%2fb?x=%20&y=|'
        same "$(of_last_request 'r["headers"].get("via")')" None
      else
        same "$(of_last_request 'r["target"]')" '/@a%2Fb?x=%20&y=|'
        same "$(of_last_request 'r["headers"].get("via")')" '2 nghttpx'
      fi
    done
  done
}

# is_seen_as_cut URL. Curl has a status for a partial body (18), a reset (56) and a failed stream
# (92). A cut that comes before the reply's head has gone out is a 502 (22).
is_seen_as_cut() {
  for version in 1.1 2; do
    fails inspected curl -fsS "--http$version" "$1"
    matches "$1, HTTP/$version: $err" 'curl: \((18|56|92)\)|curl: \(22\).* 502'
  done
}

only_whole_bodies_look_whole() {
  for server in "${SERVERS[@]}"; do
    is_seen_as_cut "https://$server/cut"
    is_seen_as_cut "https://$server/short"
    for version in 1.1 2; do
      same "$(inspected curl -fsS "--http$version" "https://$server/unframed")" 'to the end'
    done
  done
}

# tags: full
Protocols.NoCutPassesForAnEnd() {
  arrange start_http2
  only_whole_bodies_look_whole
}

Protocols.NoCutPassesForAnEndWithNodeAsTheServer() {
  arrange start_cutting_server
  only_whole_bodies_look_whole
  is_seen_as_cut https://allowed.example:9443/dropped
}

# tags: full
Protocols.AStalledStreamHoldsUpNoOtherOnItsConnection() {
  arrange start_http2
  paddock run -d -n box -p ~/p.toml -- sleep 100
  paddock exec box -- curl -sSN https://allowed.example:9443/drip >got &
  stalled=$!
  becomes first cat got

  holds "$(paddock exec box -- h2load -n 300 -m 50 https://allowed.example:9443/)" ' 300 2xx'

  touch "$SCRATCH/go"
  wait "$stalled"
  same "$(cat got)" $'first\nsecond'
}

# Curl 7.88 resets each stream that it has finished with.
Protocols.OneConnectionCarriesThousandsOfParallelDownloads() {
  exits 0 inspected curl -sS --no-progress-meter --http2 --parallel --parallel-max 10 -o /dev/null \
    -w '%{http_code} %{size_download} %{num_connects}\n' 'https://allowed.example/unlogged/[1-2000]'
  same "$(grep -c "^200 $((${#HELLO} + 1)) " <<<"$out")" 2000
  same "$(grep -c ' 0$' <<<"$out")" 1999
}

Protocols.ContinueIsOnlySaidToAnAllowedUpload() {
  head -c 3M /dev/zero >big
  upload=(inspected curl -sSv -H 'Expect: 100-continue' -T big)
  for version in 1.1 2; do
    exits 0 "${upload[@]}" "--http$version" https://allowed.example/upload
    holds "$err" "< HTTP/$version 100 "
    exits 0 "${upload[@]}" "--http$version" https://other.example/upload
    holds "$out" 'no rule allows it'
  done
  exits 0 "${upload[@]}" --http1.1 https://other.example/
  holds "$err" '< HTTP/1.1 403 '
  lacks "$err" ' 100 '
}

Protocols.OnlyAHarmlessRequestIsSentTwice() {
  paddock run -d -n box -p ~/p.toml -- sleep 100
  # The first request of each pair leaves a connection in the pool, which the second finds dead.
  same "$(paddock exec box -- curl -sS https://allowed.example/)" "$HELLO"
  paddock exec box -- curl -sS https://allowed.example/vanish
  same "$(paddock exec box -- curl -sS https://allowed.example/)" "$HELLO"
  paddock exec box -- curl -sS -d x https://allowed.example/vanish
  same "$(upstream_saw '*[r["method"] for r in rows if r["target"] == "/vanish"]')" 'GET GET POST'
}

Protocols.RefusesOversizedHeadersAndRequestTrailers() {
  fields=()
  for number in {1..7}; do
    fields+=(-H "$(printf 'X-%d: %08000d' "$number" 0)")
  done
  same "$(inspected nghttp "${fields[@]}" https://allowed.example/)" "$HELLO"

  cat >nine_fields.js <<'END'
const options = { maxSendHeaderBlockLength: 1e6 };
const fields = {};
for (let i = 0; i < 9; i++) fields[`x-${i}`] = '0'.repeat(8000);
require('http2').connect('https://allowed.example', options).request(fields).on('response', (h) => {
  console.log(`${h[':status']} ${h['paddock-refusal']}`);
  process.exit();
});
END
  same "$(inspected node nine_fields.js)" '431 too-large'

  echo x >body
  holds "$(inspected nghttp -d body --trailer 'x-late: 1' https://allowed.example/)" \
    'trailers on a request are not forwarded'
}

Protocols.ReachesAServerThatHasOnlyIpv6() {
  arrange far ip address add 2600:1:2::2/64 dev far nodad
  arrange ip address add 2600:1:2::1/64 dev near nodad
  echo '2600:1:2::2 allowed.example' >"$SCRATCH/hosts"

  fetch=(curl -sS --noproxy '*' https://allowed.example/)
  same "$(paddock run --allow allowed.example -- "${fetch[@]}")" "$HELLO"
  same "$(inspected "${fetch[@]}")" "$HELLO"
  same "$(paddock run --allow '[2600:1:2::2]' -- curl -sS 'http://[2600:1:2::2]/')" \
    'hello from [2600:1:2::2]'
}

fetch_through_a_tunnel() {
  paddock run --allow allowed.example -- \
    node -e 'fetch("https://allowed.example/").then(r => r.text()).then(console.log)'
}

Protocols.TrustsExtraAuthoritiesOnBothSides() {
  authority=$SSL_CERT_FILE
  unset SSL_CERT_FILE
  exits 0 inspected curl -sS https://allowed.example/
  holds "$out" 'certificate is not accepted'
  lacks "$out" hello
  exits 1 fetch_through_a_tunnel
  holds "$err" SELF_SIGNED
  lacks "$out" hello

  echo "daemon.extra_cas = ['$authority']" >"$PADDOCK_HOME/daemon.toml"
  kill_daemon
  same "$(inspected curl -sS https://allowed.example/)" "$HELLO"
  same "$(fetch_through_a_tunnel)" "$HELLO"
}

# Afterwards only the proxy knows the outside's names.
start_squid() {
  local folder=$SCRATCH/squid
  mount -t tmpfs none /dev/shm
  mkdir -m 777 "$folder"
  cd "$folder" || exit
  cp "$SCRATCH/hosts" hosts
  echo '11.22.33.1 own.example' >"$SCRATCH/hosts"
  echo "me:$(openssl passwd -apr1 'p@ss')" >users
  cat >conf <<END
http_port 3128
hosts_file $folder/hosts
pid_filename none
cache_log /dev/null
access_log stdio:$folder/log
pinger_enable off
dns_nameservers $UPSTREAM
visible_hostname far
auth_param basic program /usr/lib/squid/basic_ncsa_auth $folder/users
acl known proxy_auth REQUIRED
acl web port 80
http_access deny CONNECT web
http_access allow known
END
  far ip link set lo up
  far squid -N -f "$folder/conf" &>output &
  eventually curl -s -o /dev/null "http://$UPSTREAM:3128/"
}

# tags: full
Protocols.GoesThroughACompanysProxy() {
  arrange start_squid
  fetch=(curl -sS https://allowed.example/ http://allowed.example/)
  holds "$(inspected "${fetch[@]}")" 'cannot resolve allowed.example'

  kill_daemon
  HTTPS_PROXY=http://me:wrong@$UPSTREAM:3128 paddock ls
  exits 0 inspected "${fetch[@]}"
  holds "$out" 'proxy answered 407'
  lacks "$out" wrong

  echo "daemon.proxy = 'http://me:p%40ss@$UPSTREAM:3128'" >"$PADDOCK_HOME/daemon.toml"
  kill_daemon
  same "$(paddock run --allow allowed.example -- "${fetch[@]}")" "$HELLO"$'\n'"$HELLO"
  same "$(inspected "${fetch[@]}")" "$HELLO"$'\n'"$HELLO"
  arrange eventually grep -qs 'CONNECT allowed.example:443 me' "$SCRATCH/squid/log"
  same "$(jailed --allow allowed.example:5432 -- 'head -1 </dev/tcp/allowed.example/5432')" welcome

  # The proxy may not choose the address for a name that only `*` allows, or one that leads inward.
  exits 0 paddock run --allow '*' -- "${fetch[@]}"
  holds "$out" 'no address on this machine'
  lacks "$out" hello
  holds "$(paddock run --allow own.example -- curl -sS https://own.example/)" network.private
}

# tags: full
Protocols.TheDaemonsOwnCallsGoThroughACompanysProxy() {
  arrange start_squid
  install -d -m 700 "$PADDOCK_HOME"
  for url in https://other.example/tls http://other.example/plain; do
    echo "audit.collector = '$url'" >"$PADDOCK_HOME/daemon.toml"
    rm -f "$PADDOCK_HOME/daemon.log"
    HTTPS_PROXY=http://me:wrong@$UPSTREAM:3128 paddock run -- true
    eventually grep -q 'audit.collector: the upstream proxy answered 407' "$PADDOCK_HOME/daemon.log"
    kill_daemon

    HTTPS_PROXY=http://me:p%40ss@$UPSTREAM:3128 paddock ls
    becomes True upstream_saw "any(r['target'] == '/${url##*/}' for r in rows)"
    kill_daemon
  done
  lacks "$(upstream_saw rows)" proxy-authorization
}

Protocols.TooManyConnectionsAreRefusedAndOtherSandboxesGoOn() {
  cp "$SOURCE/tests/e2e/protocols/hoard.py" .
  paddock run -p ~/p.toml -- python3 hoard.py >statuses &
  hoarder=$!
  eventually test -e full
  same "$(inspected curl -sS https://allowed.example/)" "$HELLO"

  touch go
  wait "$hoarder"
  same "$(cat statuses)" $'HTTP/1.1 200\nHTTP/1.1 503'
  same "$(grep -i ^paddock-refusal refusal)" $'Paddock-Refusal: too-many-connections\r'
}

Protocols.TooManyNamesAreRefusedAndKnownOnesGoOn() {
  cat >count_names.py <<'END'
import socket
socket.gethostbyname("allowed.example")
for count in range(1, 20000):
    try:
        socket.gethostbyname(f"n{count}.example")
    except OSError:
        break
print(count)
END
  paddock run -d -n box -p ~/p.toml -- sleep 200
  same "$(paddock exec box -- python3 count_names.py)" 10000
  same "$(paddock exec box -- curl -sS --noproxy '*' https://allowed.example/)" "$HELLO"
  paddock stop box
  was_logged box 'limit.hit.*names'
}

daemons_peak_kib() { awk '/VmHWM/ { print $2 }' "/proc/$(daemon_status pid)/status"; }

read_two_gibibytes_late() {
  curl -sS https://allowed.example:9443/download/2048 | {
    sleep 2
    wc -c
  }
}

# tags: full
Protocols.TwoGibibytesToASlowReaderTakeLittleMemory() {
  arrange start_http2
  cat >>~/p.toml <<'END'
[credentials.x]
from = "env:KEY"
hosts = ["allowed.example:9443"]
END
  paddock run -d -n box -p ~/p.toml -- sleep 200
  paddock exec box -- curl -sS https://allowed.example:9443/
  before=$(daemons_peak_kib)

  same "$(paddock exec box -- bash -c "$(script_of read_two_gibibytes_late)")" $((2048 << 20))
  after=$(daemons_peak_kib)
  compare $((after - before)) -lt 16384
}
