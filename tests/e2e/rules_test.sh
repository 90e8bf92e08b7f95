# shellcheck shell=bash
# Address ranges, rate limits, `explain` and `draft`, and limits on what git may push.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_NetworkRules() { arrange start_upstream; }

# start_box [NAME [PROFILE]] starts the sandbox that `inside` runs its commands in.
start_box() {
  box=${1:-box}
  paddock run -d -n "$box" -p "${2:-$HOME/p.toml}" -- sleep 200
}

inside() { paddock exec "$box" -- "$@"; }

# status CURL_ARGUMENT... prints the status of each request, on a line of its own.
status() { inside curl -sS --path-as-is -o /dev/null -w '%{http_code}\n' "$@"; }

# greeting HOST PORT prints the first line that a server says.
greeting() { inside bash -c "head -1 </dev/tcp/$1/$2"; }

NetworkRules.ARangeIsReachedWithoutProxyVariablesAndResolvesNoName() {
  cat >~/p.toml <<'END'
network.allow = ["11.22.33.0/30:5432", "GET 11.22.33.0/30/open/**", "10.9.0.0/16"]
END
  start_box
  same "$(greeting 11.22.33.2 5432)" welcome
  exits 1 greeting 11.22.33.4 5432
  holds "$err" unreachable

  same "$(status --noproxy '*' http://11.22.33.2/open/a)" 200
  same "$(status http://11.22.33.2/open/a)" 200
  same "$(status --noproxy '*' http://11.22.33.2/shut)" 403
  same "$(status http://allowed.example/open/a)" 403

  # A range opens neither the host's own address in it nor a private one, which is only asked about.
  holds "$(inside curl -sSi --noproxy '*' http://11.22.33.1/open/a)" private-address
  holds "$(inside ip route show table all)" 'local 10.9.0.0/16'
  exits 1 paddock explain -n box --json GET http://10.9.8.7/
  same "$(query 'rows[0]["reason"]' <<<"$out")" private-address
}

NetworkRules.ManyAddressesAreAllRouted() {
  addresses=$(printf '"11.22.%s.2:5432", ' {0..255})
  echo "network.allow = [$addresses '0.0.0.0/0', '198.18.0.0/15']" >~/p.toml
  start_box
  same "$(greeting 11.22.33.2 5432)" welcome
  # The kernel may list each route under two tables.
  matches "$(inside grep -c '11.22.*[.]2$' /proc/net/fib_trie)" '^(256|512)$'
}

# start_denying RULE NAME
start_denying() {
  cat >~/p.toml <<END
network.allow = ['allowed.example']
network.deny = ['$1']
END
  start_box "$2"
}

NetworkRules.ADeniedAddressIsNotReachedByName() {
  both=(https://allowed.example/ -o /dev/null https://allowed.example/x)
  start_denying 11.22.34.0/24 another-range
  same "$(status "${both[@]}")" $'200\n200'

  start_denying 11.22.33.2/x one-path
  same "$(status "${both[@]}")" $'200\n403'

  start_denying 11.22.33.0/24 its-range
  holds "$(inside curl -sS https://allowed.example/)" \
    'it leads to 11.22.33.2, and the deny rule "11.22.33.0/24"'
}

NetworkRules.AnyPortIsRefusedOnTheTimelineAndCanBeAllowedAtOnce() {
  touch ~/p.toml
  start_box
  inside bash -c 'echo >/dev/tcp/allowed.example/5432'
  gets_logged box 'paddock allow box allowed.example:5432'
  same "$(paddock allow box allowed.example:5432 2>&1)" ''
  same "$(greeting allowed.example 5432)" welcome
  holds "$(paddock allow box 11.22.33.2:5432 2>&1)" 'until the next start'

  # The jail's own servers still get what is meant for them.
  cat >call_itself.py <<'END'
import socket
own = socket.create_server(("", 3000))
own.settimeout(10)
for host in "127.0.0.1", "127.9.9.9", "198.18.0.1":
    socket.create_connection((host, 3000))
    print(own.accept()[0].getsockname()[0])
END
  same "$(inside python3 call_itself.py)" $'127.0.0.1\n127.9.9.9\n198.18.0.1'
}

NetworkRules.RateLimitsCountOnlyWhatIsSent() {
  cat >~/p.toml <<'END'
network.allow = ["allowed.example", "allowed.example:5432", "api.example"]
network.deny = ["allowed.example/shut"]
credentials.c = { from = "env:KEY", hosts = ["allowed.example"] }
[network.rate_limits]
"allowed.example" = "3/h"
"PUT allowed.example/a" = "1 per hour"
"allowed.example:5432" = "1/h"
"other.example" = "9/h"
"api.example" = "2/h"
END
  start_box
  url=https://allowed.example
  same "$(status "$url/shut")" 403
  same "$(status -H 'Authorization: Bearer foreign' "$url/")" 403
  same "$(status -X PUT "$url/a")" 200
  same "$(status -X PUT "$url//A")" 429
  same "$(status "$url/")" 200
  same "$(status "$url/")" 200
  same "$(status "$url/")" 429
  reply=$(inside curl -sSi "$url/")
  matches "${reply,,}" $'\nretry-after: 3[56][0-9][0-9]\r'
  holds "${reply,,}" $'\npaddock-refusal: rate-limited\r'

  same "$(greeting allowed.example 5432)" welcome
  attempt greeting allowed.example 5432
  lacks "$out" welcome
  gets_logged box '5432.*rate-limited\|rate-limited.*5432'

  same "$(status https://other.example/)" 403
  same "$(status -o /dev/null -o /dev/null https://api.example/{1,2,3})" $'200\n200\n429'
  same "$(upstream_saw 'len(rows)')" 5
}

# explained STATUS REASON METHOD URL leaves in $advice what the proxy's reply should say too.
explained() {
  exits "$1" paddock explain -n box --json "$3" "$4"
  same "$(query 'rows[0]["reason"] or ""' <<<"$out")" "$2"
  advice=$(query 'rows[0]["fix"] or rows[0]["why"] or "hello"' <<<"$out")
}

# answered REASON TEXT METHOD URL
answered() {
  exits 0 inside curl -sSi --path-as-is -X "$3" "$4"
  same "$(sed -n 's/^Paddock-Refusal: \(.*\).$/\1/Ip' <<<"$out")" "$1"
  holds "$out" "$2"
}

# both_say STATUS REASON METHOD URL
both_say() {
  explained "$@"
  answered "$2" "$advice" "$3" "$4"
}

NetworkRules.ExplainAgreesWithTheProxy() {
  cat >~/p.toml <<'END'
network.allow = ["GET api.example/a/**", "allowed.example", "10.0.0.1", "11.22.33.1"]
network.deny = ["allowed.example/shut"]
END
  start_box
  both_say 0 '' GET https://api.example/a/b
  both_say 1 unlisted GET 'https://api.example/a/b?_method=PUT'
  both_say 1 denied GET https://allowed.example/shut.
  both_say 1 unsupported TRACE https://allowed.example/
  both_say 1 unlisted PUT https://other.example/x

  # A private address is only asked about. The proxy has the same words for the host's own.
  explained 1 private-address GET http://10.0.0.1/
  answered private-address "${advice/10.0.0.1/11.22.33.1}" GET http://11.22.33.1/

  same_lines "$(paddock explain -p ~/p.toml --allow db.example:5432 db.example:5432)" <<'END'
allowed: db.example:5432
  rule         db.example:5432
  route        tunnelled, because nothing needs to see its requests
END
  exits 125 paddock explain GET ftp://a.example/
}

# do_the_job STATUS, which a host that the first profile does not list must answer with.
do_the_job() {
  same "$(inside printenv WORD)" kept
  same "$(greeting allowed.example 5432)" welcome
  same "$(status https://api.example/docs/a)" 200
  same "$(status https://other.example/new)" "$1"
  same "$(status https://miscertified.example/)" 403
}

NetworkRules.ADraftRunsTheSameJobAgain() {
  cat >~/p.toml <<'END'
network.allow = ["GET *.example/docs/**", "*.example:5432", "unused.test"]
network.deny = ["miscertified.example"]
env.WORD = "kept"
END
  start_box
  do_the_job 403
  paddock stop box

  paddock draft box >~/draft.toml
  exits 0 paddock check ~/draft.toml
  holds "$(cat ~/draft.toml)" '"GET api.example/docs/**",'
  lacks "$(cat ~/draft.toml)$out" '*.example' unused

  start_box again ~/draft.toml
  do_the_job 200
  same "$(status https://allowed.example/docs/a)" 403
}

FORGE=http://inward.example:8000/acme

set_up_Pushes() {
  commit_something
  git commit -qm second --allow-empty
  git branch -M main
  for name in app other; do
    git clone -q --bare . "$SCRATCH/forge/acme/$name.git"
    git -C "$SCRATCH/forge/acme/$name.git" config receive.advertisePushOptions true
  done
  touch "$SCRATCH/posts"
  python3 -B "$SOURCE/tests/e2e/forge.py" &>"$SCRATCH/forge.log" &
  eventually curl -s -o /dev/null http://127.0.0.1:8000/
  cat >~/p.toml <<END
network.private = ["127.0.0.1"]
git.push."$FORGE/app.git" = ["agent/**", "refs/tags/v*"]
END
}

# So that only git.push stands in a push's way.
allow_the_whole_forge() { echo 'network.allow = ["inward.example:8000"]' >>~/p.toml; }

in_clone() { inside env -C /tmp/app "$@"; }

# Starts a sandbox with a fresh shallow clone, and a commit that is too large for git to buffer.
start_with_a_clone() {
  start_box
  inside git clone -q --depth 1 "$FORGE/app.git" /tmp/app
  in_clone sh -c 'head -c 1500000 /dev/urandom >big'
  in_clone git add big
  in_clone git commit -qm big
}

refs_of() { git -C "$SCRATCH/forge/acme/$1.git" for-each-ref --format '%(refname)'; }

Pushes.ListedRefsGoThroughAndAreRecorded() {
  start_with_a_clone
  exits 0 in_clone git push -q -o ci.skip origin HEAD:refs/heads/agent/{a/b,c} HEAD:refs/tags/v1
  same "$out$err" ''
  exits 0 in_clone git push -q origin :agent/c
  same "$out$err" ''
  exits 128 in_clone git ls-remote "$FORGE/other.git"
  same "$(grep -c 'Paddock refused' <<<"$err")" 1

  same "$(refs_of app)" $'refs/heads/agent/a/b\nrefs/heads/main\nrefs/tags/v1'
  same "$(git -C "$SCRATCH/forge/acme/app.git" cat-file -s v1:big)" 1500000
  pushes=$(paddock log --json box | query '[
    (r["count"], r.get("options"), r.get("deleted")) for r in rows if r["kind"] == "git.push"]')
  same "$pushes" "[(3, ['ci.skip'], None), (1, None, ['refs/heads/agent/c'])]"
}

Pushes.GitPrintsWhyOthersAreRefused() {
  allow_the_whole_forge
  start_with_a_clone
  exits 1 in_clone git push origin HEAD:main HEAD:refs/heads/agent/a
  holds "$err" 'remote: Paddock refused POST' \
    '[remote rejected] HEAD -> main (Paddock: git.push does not allow this ref)' \
    'HEAD -> agent/a (Paddock: another ref of this push is not allowed)'
  fails in_clone git push "$FORGE/other.git" HEAD:refs/heads/agent/a
  holds "$err" 'lists no branch of this repository'

  same "$(refs_of app)" refs/heads/main
  same "$(refs_of other)" refs/heads/main
  # All that arrived of either push is one probe.
  same "$(grep receive-pack "$SCRATCH/posts")" /acme/app.git/git-receive-pack
  paddock stop box
  same "$(paddock log box | grep -c push-denied)" 2
}

# delete BRANCH PATH [CURL_ARGUMENT...] sends such a push by hand, and prints the reply's status.
delete() {
  local line
  line="$(git rev-parse HEAD) $(printf %040d 0) refs/heads/$1"
  status --data-binary "$(printf '%04x%s0000' $((${#line} + 4)) "$line")" "$FORGE/$2" "${@:3}"
}

Pushes.NoSpellingOfTheRequestSlipsBy() {
  allow_the_whole_forge
  start_box
  type='Content-Type: application/x-git-receive-pack-request'
  same "$(delete main app.git/git-receive-pack -H "$type")" 403
  same "$(delete main app.git/git-%72eceive-pack)" 403
  same "$(delete main 'app.git/x?service=git-receive-pack')" 403
  same "$(delete main app.git/x -H "$type")" 403
  same "$(delete agent/a app.git/../other.git/git-receive-pack)" 403
  same "$(delete agent/a app.git/git-receive-pack -H 'Content-Encoding: gzip')" 403
  same "$(delete agent/a app.git/git-receive-pack -H "$type")" 200
  same "$(cat "$SCRATCH/posts")" /acme/app.git/git-receive-pack
}
