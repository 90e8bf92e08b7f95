# shellcheck shell=bash
# Presigned URLs, with which a jail reaches its own files in S3.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/storage.sh
source "$SOURCE/tests/e2e/storage.sh"

# The quick tier runs the same steps against a stand-in as the full tier does against MinIO.
set_up_Storage() {
  needs_conda
  arrange start_storage
  start_box
}

set_up_StorageStandIn() {
  arrange start_storage_stand_in
  start_box
}

start_box() {
  use_storage
  echo 'storage.presign = true' >~/p.toml
  s3 /box/private -X PUT -d hidden
  paddock run -d -n box -p ~/p.toml -- sleep 200
}

# These run curl in the jail $BOX, or else in "box".
inside() { paddock exec "${BOX:-box}" -- curl -sS "$@"; }
status_of() { inside -o /dev/null -w '%{http_code}' "$@"; }
issue() { inside http://paddock.internal/presigned-urls -d "$1"; }

# url METHOD KEY [MORE_FIELDS]
url() { issue "{\"key\": \"$2\", \"method\": \"$1\"${3:+, $3}}" | query "rows[0]['url']"; }

refused_by_paddock() {
  exits 0 inside -i "$@"
  holds "${out,,}" $'\npaddock-refusal:' ' 403 '
}

uses_its_own_prefix() {
  head -c 3000000 /dev/urandom >data
  key='reports/ü a+b%2F?.bin'
  inside -f -T data "$(url PUT "$key")"
  get=$(url GET "$key")

  kill_daemon
  inside -f "$get" | cmp - data
  inside -f --noproxy '*' -r 0-9 "$get" | cmp - <(head -c 10 data)
  id=$(paddock ls --json | query "rows[0]['id']")
  s3 "/box/paddock/personal/$id/files/reports/%C3%BC%20a%2Bb%252F%3F.bin" | cmp - data

  inside -f -X DELETE "$(url DELETE "$key")"
  same "$(status_of "$get")" 404

  lacks "$get" "$KEY"
  lacks "$(paddock exec box -- env)" "$KEY"
  holds "$(paddock log box)" storage.presigned
  never_logged box 'net.request.*Signature'
}

lets_nothing_else_out() {
  put=$(url PUT a)
  get=$(url GET a)
  brief=$(url GET a '"expires_in": 1')
  paddock run -d -n two -p ~/p.toml -- sleep 200
  same "$(status_of -X PUT -d x "$put")" 200
  same "$(status_of "$get")" 200
  sleep 1

  refused_by_paddock "$S3/box/private"
  refused_by_paddock "$get&acl="
  refused_by_paddock "${get/files\/a/files\/b}"
  refused_by_paddock -X DELETE "$get"
  refused_by_paddock "$brief"
  BOX=two refused_by_paddock "$get"
  refused_by_paddock -X PUT -H 'x-amz-copy-source: /box/private' "$put"
  refused_by_paddock -H 'Authorization: AWS x:y' "$get"
  same "$(inside "$get")" x

  # Used outside a jail, a URL opens no other object either.
  same "$(curl -sSf "$get")" x
  same "$(curl -sS -o /dev/null -w '%{http_code}' "$S3/box/private?${get#*\?}")" 403
}

issues_only_what_is_allowed() {
  for key in ../x a/../../x /x a//b a/ . '' 'a\\b' 'a\u0000'; do
    holds "$(issue "{\"key\": \"$key\"}")" 'relative path'
  done
  id=$(paddock ls --json | query "rows[0]['id']")
  starts "$(issue '{"key": "a..b/.c"}' | query "rows[0]['url']")" \
    "$S3/box/paddock/personal/$id/files/a..b/.c?"
  holds "$(issue '{"key": "a", "expires_in": 3601}')" 'from 1 to'

  paddock run -d -n plain -- sleep 200
  holds "$(BOX=plain issue '{"key": "a"}')" storage.presign

  echo 'network.deny = ["PUT s3.example:9000/**"]' >>~/p.toml
  paddock run -d -n held -p ~/p.toml -- sleep 200
  BOX=held
  holds "$(inside -X PUT -d x "$(url PUT a)")" 'deny rule'
  same "$(status_of "$(url GET a)")" 404
}

# tags: full
Storage.AJailUsesItsOwnPrefixWithoutAKey() {
  uses_its_own_prefix
}

# tags: full
Storage.NothingElseOnThatHostIsLetOut() {
  lets_nothing_else_out
}

# tags: full
Storage.AKeyCannotClimbAndAProfileMustAskForUrls() {
  issues_only_what_is_allowed
}

StorageStandIn.AJailUsesItsOwnPrefixWithoutAKey() {
  uses_its_own_prefix
}

StorageStandIn.NothingElseOnThatHostIsLetOut() {
  lets_nothing_else_out
}

StorageStandIn.AKeyCannotClimbAndAProfileMustAskForUrls() {
  issues_only_what_is_allowed
}

ODD_KEY='in/ü a+b%2F&.txt'

files_follow_an_import() {
  local key keys=("$ODD_KEY" a b c/d/e)
  for key in "${keys[@]}"; do inside -f -X PUT -d "$key" "$(url PUT "$key")"; done
  url GET never-stored
  paddock export box ~/box.paddock
  for name in moved further; do
    paddock import -n "$name" -p ~/p.toml ~/box.paddock
    paddock resume -d "$name" -- sleep 200
    BOX=$name
    for key in "${keys[@]}"; do same "$(inside -f "$(url GET "$key")")" "$key"; done
    paddock export "$name" ~/box.paddock
  done

  inside -f -X PUT -d changed "$(url PUT a)"
  BOX=box
  same "$(inside -f "$(url GET a)")" a
}

# tags: full
Storage.FilesFollowAnImport() {
  files_follow_an_import
}

StorageStandIn.FilesFollowAnImportOrItFails() {
  files_follow_an_import
  storage_rules no-put
  exits 125 paddock import -n refused -p ~/p.toml ~/box.paddock
  holds "$err" 'cannot copy its files in the bucket' 403
  lacks "$(paddock ls)" refused
}

StorageStandIn.AnImportSaysWhenNoFileFollows() {
  url GET later
  paddock export box ~/box.paddock
  paddock import -n bare -p ~/p.toml ~/box.paddock
  holds "$(paddock log bare)" 'no file of theirs came along'
  inside -f -X PUT -d here "$(url PUT later)"
  paddock import -n whole -p ~/p.toml ~/box.paddock
  lacks "$(paddock log whole)" file.failed
}

StorageStandIn.FilesFollowAnImportWithKeysThatMayNotList() {
  storage_rules no-list
  files_follow_an_import
}

boxes=0

# under LINE... starts another box with those lines in its profile, and uses it from then on.
under() {
  BOX=box$((++boxes))
  printf '%s\n' 'storage.presign = true' "$@" >"$HOME/$BOX.toml"
  paddock run -d -n "$BOX" -p "$HOME/$BOX.toml" -- sleep 200
}

StorageStandIn.ADenyRuleOnItsAddressHoldsAUrlBack() {
  under 'network.deny = ["127.0.0.0/8:9000"]'
  refused_by_paddock -X PUT -d x "$(url PUT a)"
  holds "$out" 'it leads to 127.0.0.1, and the deny rule "127.0.0.0/8:9000"'

  under 'network.deny = ["127.0.0.0/8:9001", "PUT 127.0.0.0/8:9000/**"]'
  refused_by_paddock -X PUT -d x "$(url PUT a)"
  same "$(status_of "$(url GET a)")" 404
}

# answered approve|deny URL puts to the URL, answers the one approval, and prints the status.
answered() {
  local put
  status_of -X PUT -d shown "$2" </dev/null &
  put=$!
  becomes 1 count_approvals
  paddock approvals >~/asked
  paddock "$1" "$(paddock approvals --json | query 'rows[0]["id"]')" >/dev/null
  wait "$put"
}
count_approvals() { paddock approvals --json | wc -l; }

StorageStandIn.AnAskRuleHoldsAUrlBackUntilItIsApproved() {
  for rule in 127.0.0.0/8:9000 'PUT 127.0.0.0/8:9000/**' 'PUT s3.example:9000/**'; do
    under "network.ask = ['$rule']"
    same "$(answered deny "$(url PUT a)")" 403
    under "network.ask = ['$rule']"
    same "$(answered approve "$(url PUT a)")" 200
  done
  holds "$(cat ~/asked)" shown
  same "$(inside "$(url GET a)")" shown
  refused_by_paddock -X PUT -H 'x-amz-copy-source: /box/private' "$(url PUT a)"
}

StorageStandIn.RateLimitsDoNotCountItsUrls() {
  under 'network.rate_limits = { "s3.example:9000" = "1/h", "127.0.0.0/8:9000" = "1/h" }'
  get=$(url GET a)
  same "$(status_of "$get") $(status_of "$get")" '404 404'
}
