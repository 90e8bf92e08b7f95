# shellcheck shell=bash
# The calls that the daemon makes for itself, with libcurl.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_OwnCalls() {
  arrange start_upstream
  install -d -m 700 "$PADDOCK_HOME"
  printf '%s\n' '[default]' 'aws_access_key_id = AKIAMADEUP' "aws_secret_access_key = $KEY" \
    >"$PADDOCK_HOME/storage-keys"
}

# configure LINE... is for the next daemon.
configure() { printf '%s\n' "$@" >"$PADDOCK_HOME/daemon.toml"; }

# store_at URL [LINE...]. An export to s3://A/B then is a PUT of /A/B there.
store_at() { configure "storage = { endpoint = '$1', bucket = 'box' }" "${@:2}"; }
put() { paddock export box "s3:/$1"; }
requests_to() { upstream_saw "sum(r['target'] == '$1' for r in rows)"; }

# The file of libcurl that the process has loaded, if any.
libcurl_of() { arrange awk '/libcurl/ { print $NF; exit }' "/proc/$1/maps"; }

OwnCalls.OnlyTheDaemonLoadsLibcurlAndOnlyForACall() {
  store_at https://other.example
  paddock run -n box --allow allowed.example -- curl -sSf http://allowed.example/
  same "$(libcurl_of "$(daemon_status pid)")" ''

  put /box/a
  holds "$(libcurl_of "$(daemon_status pid)")" libcurl.so
  same "$(libcurl_of "$(pgrep paddock-launch)")" ''
  LD_DEBUG=libs exits 0 paddock export box s3://box/b
  holds "$err" libssl
  lacks "$err" curl
}

OwnCalls.LoadingLibcurlHoldsUpNothingAndAFailureSaysWhatToInstall() {
  store_at https://other.example
  paddock run -n box -- true
  put /box/a
  library=$(libcurl_of "$(daemon_status pid)")
  kill_daemon

  # In the library's place is a pipe, so loading lasts until the test closes its end.
  mkfifo ~/pipe
  arrange mount --bind ~/pipe "$library"
  paddock export box s3://box/b 2>~/said &
  exporting=$!
  exec 3>~/pipe
  holds "$(timeout 60 paddock ls 3>&-)" box
  arrange mount --bind /dev/null "$library"
  exec 3>&-
  exits 125 wait "$exporting"
  holds "$(cat ~/said)" 'needs libcurl 7.88 or later' 'the package libcurl4'
  same "$(requests_to /box/b)" 0

  arrange umount "$library"
  arrange umount "$library"
  put /box/b
  same "$(requests_to /box/b)" 1
}

OwnCalls.OnlyAFailureThatMayPassIsTriedAgainAndNoRedirectIsFollowed() {
  store_at https://other.example
  paddock run -n box -- true
  exits 125 put /status/503
  holds "$err" 'answered 503'
  same "$(requests_to /status/503)" 3
  exits 125 put /status/403
  same "$(requests_to /status/403)" 1

  exits 125 put /redirect/a
  holds "$err" 'answered 302'
  same "$(requests_to /)" 0
}

# The other host notes how long after its 429 each further request to that path came.
waited_as_told() {
  eventually test -s "$SCRATCH/waited-$1"
  compare "$(head -1 "$SCRATCH/waited-$1")" -ge 3
}

OwnCalls.StorageACollectorAndAWebhookHonourRetryAfter() {
  store_at https://other.example "audit.collector = 'https://other.example/busy/3/events'" \
    "approvals.webhook = 'https://other.example/busy/3/approval'"
  echo 'network.ask = ["allowed.example"]' >~/p.toml
  paddock run -n box -- true
  paddock run -d -p ~/p.toml -- curl https://allowed.example/
  put /busy/3/object
  waited_as_told object
  waited_as_told events
  waited_as_told approval

  # Nobody is kept waiting for long, and the server is still left alone.
  exits 125 put /busy/600/late
  holds "$err" 'answered 429'
  exits 125 put /busy/600/late
  holds "$err" Retry-After
  same "$(requests_to /busy/600/late)" 1
}

OwnCalls.TheServerIsVerifiedByTheDaemonsAuthoritiesAlone() {
  store_at https://miscertified.example
  paddock run -n box -- true
  exits 125 put /box/a
  holds "$err" 'certificate is not accepted'

  # The system's folder has the server's authority, but the daemon is told to trust another.
  kill_daemon
  mkdir ~/system
  cp "$SSL_CERT_FILE" ~/system/ca-certificates.crt
  openssl rehash ~/system
  arrange mount --bind ~/system /etc/ssl/certs
  openssl req -x509 -newkey ed25519 -nodes -subj /CN=other -keyout /dev/null -out ~/other.pem
  export SSL_CERT_FILE=~/other.pem
  store_at https://other.example
  exits 125 put /box/a
  holds "$err" 'certificate is not accepted'
  same "$(requests_to /box/a)" 0

  kill_daemon
  store_at https://other.example "daemon.extra_cas = ['$HOME/system/ca-certificates.crt']"
  put /box/a
  same "$(requests_to /box/a)" 1
}

OwnCalls.OnlyTheDaemonsOwnChoiceOfProxyCounts() {
  store_at https://other.example
  export HTTPS_PROXY=http://$UPSTREAM:3128
  paddock run -n box -- true
  exits 125 put /box/a
  holds "$err" 'cannot connect to the upstream proxy: Connection refused'

  kill_daemon
  store_at https://other.example "daemon.proxy = ''"
  put /box/a
  same "$(requests_to /box/a)" 1
}

OwnCalls.AReplyPastItsLimitIsRefusedAndNotAskedForAgain() {
  store_at https://other.example
  paddock run -n box -- true
  put /download/1
  exits 125 put /download/2
  holds "$err" 'the body is larger than 1'
  same "$(requests_to /download/2)" 1
}
