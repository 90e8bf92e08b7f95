# shellcheck shell=bash
# Real programs, each with and without the proxy variables, tunnelled and inspected. The servers
# are in tools/host.sh and the clients in tools/clients.sh.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"

set_up_Tools() { arrange start_web; }

# prints_in_each_way LINE CLIENT [PORT]. The timeline must show that it really was each way.
prints_in_each_way() {
  exits 0 four_ways "${@:2}"
  same "$out" "$(printf '%s\n' "$1" "$1" "$1" "$1")"
  same_lines "$(ways_taken)" <<'END'
direct-inspected.example net.request
direct-tunnelled.example net.tunnel
proxied-inspected.example net.request
proxied-tunnelled.example net.tunnel
END
}

Tools.Curl() {
  prints_in_each_way hello curl
}

Tools.Wget() {
  prints_in_each_way hello wget
}

Tools.GitClonesAndPushesMoreThanItsBuffer() {
  serve_repository any/repo.git
  prints_in_each_way one git
  same "$(upstream_saw "*[r['token'] for r in rows if r['size'] > 2**21]")" \
    'held brokered held brokered'
  same "$(upstream_saw "*sorted({r['host'] for r in rows if r['token'] == 'unknown'})")" \
    'direct-tunnelled.example proxied-tunnelled.example'
}

# tags: full
Tools.NpmInstallsAScopedPackage() {
  serve npm any/npm
  prints_in_each_way hello npm
  same "$(upstream_saw "sum(r['target'] == '/npm/@acme%2fgreeting' for r in rows)")" 4
}

# tags: full
Tools.Pip() {
  serve pypi any
  prints_in_each_way hello pip
}

# tags: full
Tools.PythonWithStrictChecksAndCertifisOwnBundle() {
  needs_conda
  prints_in_each_way 'hello hello hello' requests
}

Tools.NodeFetch() {
  prints_in_each_way hello fetch
}

# tags: full
Tools.Go() {
  prints_in_each_way hello go
}

# tags: full
Tools.JavaWithBothOfItsClients() {
  prints_in_each_way 'hello hello' java
}

# tags: full
Tools.AnInstallationsOwnStoreIsCoveredUnlessTheAgentCanWriteIt() {
  pem=lib/python3.13/site-packages/certifi/cacert.pem
  jks=lib/security/cacerts
  for file in {~/sdk,.venv}/{"$pem","$jks"}; do
    install -D /dev/stdin "$file" <<<own
  done
  echo 'files.read = ["~/sdk"]' >~/p.toml
  paddock run -d -n box -p ~/p.toml -- sleep 200

  paddock exec box -- cmp ~/sdk/"$pem" "$(paddock exec box -- printenv SSL_CERT_FILE)"
  paddock exec box -- cmp ~/sdk/"$jks" /etc/ssl/certs/java/cacerts
  exits 0 paddock exec box -- keytool -list -storepass changeit -keystore ~/sdk/"$jks"
  same "$(grep -c trustedCertEntry <<<"$out")" 2

  same "$(paddock exec box -- cat .venv/{"$pem","$jks"})" $'own\nown'
  paddock exec box -- rm -r .venv
  paddock stop box
  same "$(cat ~/sdk/{"$pem","$jks"})" $'own\nown'
}

Tools.AJailStartsWithTheHostsCertificatesAndNoJava() {
  arrange mount -t tmpfs none /etc/ssl/certs
  arrange touch /etc/ssl/certs/ca-certificates.crt
  echo 'files.read = ["/etc/ssl"]' >~/p.toml
  exits 0 paddock run -p ~/p.toml -- true
}

Tools.WebSocket() {
  arrange start_streams
  prints_in_each_way 'welcome HELLO intact 4000' websocket 8443
}

Tools.GrpcCallsFailsAndStreamsBothWays() {
  arrange start_streams
  prints_in_each_way 'HELLO, 5 failed early, 5 failed late, ONE, TWO, 0' grpc 9443
}

# A rule with a method admits only HTTP, so there is no inspected way for another protocol.
# tags: full
Tools.PsqlOverPlainTcp() {
  arrange start_postgres
  same_lines "$(four_ways psql 5432)" <<'END'
42
no connection: 2
42
no connection: 2
END
  same_lines "$(ways_taken | grep -v refused)" <<'END'
direct-tunnelled.example net.tunnel
proxied-tunnelled.example net.tunnel
END
}
