#!/usr/bin/env bash
# clients.sh CLIENT HOST... runs in a jail. It calls with_CLIENT for each host, in an empty folder,
# and without the proxy variables for a host whose name starts with "direct".
set -eEuo pipefail
trap 'echo "in the jail, this ended with $?: $BASH_COMMAND" >&2' ERR
kit=$(dirname "$0")

with_curl() { curl -fsS "https://$1/hello"; }
with_wget() { wget -nv -O - "https://$1/hello"; }

# A push above git's buffer of 1 MiB is sent in chunks. Only an inspected host gets the secret for
# the placeholder, so a tunnelled one needs a token that the jail really holds.
with_git() {
  git clone -q "https://$1/repo.git" .
  head -c 2M /dev/urandom >large
  git add large
  git -c user.name=Test -c user.email=test@test.example commit -qm large
  local token=${TOKEN:?}
  if [[ $1 == *tunnelled* ]]; then
    if git push -q "https://x:$token@$1/repo.git" "HEAD:refs/heads/$1"; then
      echo "$1 accepted the placeholder" >&2
      return 1
    fi
    token=a-token-that-the-jail-holds
  fi
  git push -q "https://x:$token@$1/repo.git" "HEAD:refs/heads/$1"
  git ls-remote origin "$1" | cut -f1 >pushed
  git rev-parse HEAD | diff - pushed >&2
  cat file
}

with_npm() {
  npm install --prefix . --cache cache --registry "https://$1/npm/" --no-audit \
    --no-update-notifier @acme/greeting >&2
  node node_modules/@acme/greeting
}

with_pip() {
  python3 -m pip install -q --no-cache-dir --disable-pip-version-check --no-compile --target . \
    --index-url "https://$1/simple" greeting
  python3 greeting.py
}

with_requests() { "$TOOLS/bin/python3.13" "$kit/strict_client.py" "https://$1/hello"; }

with_fetch() {
  node -e 'fetch(process.argv[1]).then(r => r.text()).then(t => process.stdout.write(t))' \
    "https://$1/hello"
}

with_go() {
  [ -x /tmp/get ] || go build -o /tmp/get "$kit/get.go"
  /tmp/get "https://$1/hello"
}

# Java reads no proxy variable, but has properties for the purpose.
with_java() {
  local quick=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC) proxy=${https_proxy:-}
  [ -f /tmp/Get.class ] || javac "${quick[@]/#/-J}" -d /tmp "$kit/Get.java"
  proxy=${proxy#http://}
  java "${quick[@]}" ${proxy:+"-Dhttps.proxyHost=${proxy%:*}" "-Dhttps.proxyPort=${proxy#*:}"} \
    -cp /tmp Get "https://$1/hello"
}

with_websocket() { node "$kit/websocket_client.js" "$1" 8443; }
with_grpc() { node "$kit/grpc_client.js" "$1:9443"; }

with_psql() {
  psql -XAt "host=$1 user=tester dbname=postgres sslmode=disable" -c 'select 6 * 7' ||
    echo "no connection: $?"
}

for host in "${@:2}"; do
  (
    cd "$(mktemp -d)"
    [[ $host != direct* ]] || unset {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY
    "with_$1" "$host"
  )
done
