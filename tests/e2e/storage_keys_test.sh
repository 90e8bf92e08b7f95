# shellcheck shell=bash
# The keys of [storage], when they are a role's and come from a command.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/storage.sh
source "$SOURCE/tests/e2e/storage.sh"

set_up_StorageKeys() {
  arrange start_storage_stand_in
  use_storage
  rm "$PADDOCK_HOME/storage-keys"
  echo "keys = 'command:echo >>$HOME/runs; cat $HOME/role'" >>"$PADDOCK_HOME/daemon.toml"
  echo 'storage.presign = true' >~/p.toml
  paddock run -d -n box -p ~/p.toml -- sleep 200
}

# role_gives KEY_ID SECONDS
role_gives() {
  cat >~/role.new <<END
{"AccessKeyId": "$1", "SecretAccessKey": "$KEY", "Token": "made-up-session",
 "Expiration": "$(date -u -d "$2 seconds" +%FT%TZ)"}
END
  mv ~/role.new ~/role
}

inside() { paddock exec box -- curl -sS "$@"; }
issue() { inside http://paddock.internal/presigned-urls -d '{"key": "a", "method": "PUT"}'; }
url() { issue | query "rows[0]['url']"; }
issue_holds() { [[ $(issue) == *"$1"* ]]; }

StorageKeys.AreUsedWithTheirTokenUntilTheyAreDue() {
  role_gives "$S3_KEY_ID" 3600
  holds "$(url)" X-Amz-Security-Token=made-up-session X-Amz-Expires=900
  sleep 2
  inside -f -X PUT -d text "$(url)"
  same "$(wc -l <~/runs)" 1
}

StorageKeys.AUrlOutlastsARenewalButNotItsKeys() {
  role_gives "$S3_KEY_ID" 200
  first=$(url)
  compare "$(grep -oP 'X-Amz-Expires=\K\d+' <<<"$first")" -le 200
  role_gives AKIATHENEXTONE 200
  eventually issue_holds AKIATHENEXTONE
  inside -f -X PUT -d text "$first"

  role_gives AKIATHELASTONE -1
  eventually issue_holds 'the keys of [storage]: they expired at'
}

StorageKeys.ACommandsComplaintIsForTheLogAlone() {
  reply=$(issue)
  holds "$reply" 'its command: it exited with 1'
  lacks "$reply" role
  holds "$(cat "$PADDOCK_HOME/daemon.log")" 'role: No such file'
}
