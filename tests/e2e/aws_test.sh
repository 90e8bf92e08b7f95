# shellcheck shell=bash
# AWS keys: the real AWS CLI against MinIO, and curl against aws/s3.py. Both check every signature.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

S3=https://api.example
KEY_ID=AKIAMADEUPFORTHETEST

# These use the keys in their environment, in a jail or outside.
aws() { command aws --endpoint-url "$S3" "$@"; }
signed() {
  curl -sS --aws-sigv4 aws:amz:us-east-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}
without_proxy_variables() {
  unset {http,https}_proxy {HTTP,HTTPS}_PROXY
  "$@"
}
# with_keys ID SECRET COMMAND...
with_keys() { AWS_ACCESS_KEY_ID=$1 AWS_SECRET_ACCESS_KEY=$2 "${@:3}"; }
# Stands for keys that the agent has found in the project, where the test leaves them.
with_found_keys() {
  read -r id secret <found-keys
  with_keys "$id" "$secret" "$@"
}

run_arguments() { "$@"; }

# start_box [NAME] starts the sandbox in which `inside` runs a program or one of those functions.
start_box() {
  box=${1:-box}
  paddock run -d -n "$box" -p ~/p.toml -- sleep 250
}

inside() {
  local functions=(aws signed without_proxy_variables with_keys with_found_keys)
  paddock exec "$box" -- bash -c "$(script_of run_arguments "${functions[@]}")" inside "$@"
}

# keys_from SOURCE [ANOTHER_LINE]
keys_from() {
  cat ~/open.toml - >~/p.toml <<END
[credentials.aws]
type = "aws"
hosts = ["api.example"]
from = "$1"
${2-}
END
}

hold_the_real_keys() {
  export AWS_ACCESS_KEY_ID=$KEY_ID AWS_SECRET_ACCESS_KEY=$KEY
  cat >~/open.toml <<END
[env]
AWS_DEFAULT_REGION = "us-east-1"
AWS_EC2_METADATA_DISABLED = "true"
AWS_PAGER = ""
S3 = "$S3"
[network]
allow = ["api.example"]
private = ["127.0.0.1"]
END
  keys_from env:AWS_SECRET_ACCESS_KEY
}

start_minio() {
  mkdir "$SCRATCH/certs"
  cp "$SSL_CERT_FILE" "$SCRATCH/certs/public.crt"
  cp "$SCRATCH/key.pem" "$SCRATCH/certs/private.key"
  echo '127.0.0.1 localhost api.example' >"$SCRATCH/hosts"
  MINIO_ROOT_USER=$KEY_ID MINIO_ROOT_PASSWORD=$KEY MINIO_BROWSER=off MINIO_UPDATE=off \
    MINIO_CI_CD=1 "$TOOLS/bin/minio" server --address 127.0.0.1:443 --certs-dir "$SCRATCH/certs" \
    --config-dir "$SCRATCH/minio" "$SCRATCH/objects" &>"$SCRATCH/minio.log" &
}

# The AWS CLI outside a jail, with the settings that the profile gives it inside.
aws_outside() {
  AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true AWS_CA_BUNDLE=$SSL_CERT_FILE aws "$@"
}

set_up_Aws() {
  needs_conda
  arrange start_minio
  hold_the_real_keys
  eventually signed -f -X PUT "$S3/box" 2>/dev/null
  signed -f -X PUT -d hello "$S3/box/greeting"
}

# tags: full
Aws.TheCliUploadsAndDownloadsWithPlaceholders() {
  mkdir -p up/dir
  head -c 9M /dev/urandom >up/multipart
  for name in 'a b+c' 'é=%2F&?#' "dir/(it's)*~;@:,"; do
    echo "$name" >"up/$name"
  done
  start_box

  inside aws s3 sync --quiet up s3://box/up
  # This goes alone. After an empty upload, the CLI misreads the next reply on that connection and
  # waits a minute, with or without Paddock.
  touch up/empty
  inside aws s3 cp --quiet up/empty s3://box/up/empty
  inside aws s3api put-object --bucket box --key up/trailer --body up/multipart \
    --checksum-algorithm CRC32 --metadata 'note=two  spaces'
  inside without_proxy_variables aws s3 sync --quiet s3://box/up down
  cp up/multipart up/trailer
  exits 0 diff -r up down
  same "$(signed -f "$S3/box/up/a%20b%2Bc")" 'a b+c'
  matches "$(signed -f -I -o /dev/null -w '%header{etag}' "$S3/box/up/multipart")" '^".*-2"$'
  was_logged box 'credential.used.*aws'

  lacks "$(inside env)" "$KEY" "$KEY_ID"
  id=$(inside printenv AWS_ACCESS_KEY_ID)
  secret=$(inside printenv AWS_SECRET_ACCESS_KEY)
  holds "$(with_keys "$id" "$secret" signed "$S3/box/greeting")" InvalidAccessKeyId
}

# outcome COMMAND... runs a form of curl in the jail, and prints the status and Paddock's reason.
outcome() { inside "$@" -o /dev/null -w '%{http_code} %header{paddock-refusal}'; }

# only_its_own_pass OWN_URL FOREIGN_URL
only_its_own_pass() {
  same "$(outcome curl -sS "$1")" '200 '
  same "$(outcome curl -sS "$2")" '403 foreign-key'
  same "$(outcome signed "$S3/box/greeting")" '200 '
  echo "$KEY_ID $KEY" >found-keys
  same "$(outcome with_found_keys signed "$S3/box/greeting")" '403 foreign-key'

  # The foreign key is one that the server accepts, so only Paddock can have refused it.
  same "$(curl -sS "$2")" hello
  same "$(signed "$S3/box/greeting")" hello
  holds "$(curl -sS "$1")" InvalidAccessKeyId
}

# tags: full
Aws.OnlyTheJailsOwnKeyAndUrlsPass() {
  start_box
  own_url=$(inside aws s3 presign s3://box/greeting)
  foreign_url=$(aws_outside s3 presign s3://box/greeting)
  only_its_own_pass "$own_url" "$foreign_url"
}

temporary() { python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])" <~/keys.json; }

# tags: full
Aws.TemporaryKeysComeFromVariablesAFileOrACommand() {
  assume=(sts assume-role --role-arn arn:xxx:xxx:xxx:xxxx --role-session-name test)
  # STS gets no declared hash, so the daemon hashes the body.
  start_box
  holds "$(inside aws "${assume[@]}")" SessionToken
  aws_outside "${assume[@]}" --query Credentials >~/keys.json

  AWS_ACCESS_KEY_ID=$(temporary AccessKeyId)
  AWS_SECRET_ACCESS_KEY=$(temporary SecretAccessKey)
  start_box without-the-token
  exits 22 inside signed -f "$S3/box/greeting"

  token=$(temporary SessionToken)
  AWS_SESSION_TOKEN=$token start_box from-variables
  lacks "$(inside env)" AWS_SESSION_TOKEN "$token"
  same "$(inside curl -sS "$(inside aws s3 presign s3://box/greeting)")" hello

  cat >~/credentials <<END
[work]
aws_access_key_id=$AWS_ACCESS_KEY_ID
aws_secret_access_key=$AWS_SECRET_ACCESS_KEY
aws_session_token=$token
END
  unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
  keys_from 'file:~/credentials' 'profile = "work"'
  start_box from-a-file
  same "$(inside signed "$S3/box/greeting")" hello

  keys_from "command:cat $HOME/keys.json"
  start_box from-a-command
  same "$(inside signed "$S3/box/greeting")" hello
}

# tags: full
Aws.WithoutACredentialTheCliIsTunnelled() {
  cp ~/open.toml ~/p.toml
  start_box
  echo "$KEY_ID $KEY" >found-keys
  download=(with_found_keys aws s3 cp s3://box/greeting -)
  same "$(inside "${download[@]}")" hello
  same "$(inside without_proxy_variables "${download[@]}")" hello
  paddock stop box
  was_logged box net.tunnel
  never_logged box net.request
}

start_stand_in() {
  with_keys "$KEY_ID" "$KEY" start_far python3 -B "$SOURCE/tests/e2e/aws/s3.py" serve
  eventually curl -s -o /dev/null --connect-timeout 0.5 "$S3/"
  : >"$SCRATCH/requests"
}

AwsByCurl.OnlyTheJailsOwnKeyAndUrlsPass() {
  arrange start_stand_in
  hold_the_real_keys
  cp "$SOURCE/tests/e2e/aws/s3.py" .
  presign=(python3 s3.py presign "$S3/box/greeting")
  start_box neighbour
  neighbours_id=$(inside printenv AWS_ACCESS_KEY_ID)
  neighbours_secret=$(inside printenv AWS_SECRET_ACCESS_KEY)
  neighbours_url=$(inside "${presign[@]}")
  start_box
  lacks "$(inside env)" "$KEY" "$KEY_ID"

  # Another jail's placeholder is as foreign as any key, and its requests never leave.
  same "$(outcome with_keys "$neighbours_id" "$neighbours_secret" signed "$S3/box/greeting")" \
    '403 foreign-key'
  same "$(outcome curl -sS "$neighbours_url")" '403 foreign-key'
  same "$(upstream_saw 'rows')" '[]'

  # A request that claims no key is given none.
  holds "$(inside curl -sS "$S3/box/greeting")" AccessDenied
  same "$(upstream_saw 'rows')" "[{'key_id': '', 'error': 'AccessDenied'}]"

  own_url=$(inside "${presign[@]}")
  foreign_url=$("${presign[@]}")
  only_its_own_pass "$own_url" "$foreign_url"

  # The stand-in does tell a wrong signature from a right one.
  holds "$(with_keys "$KEY_ID" wrong signed "$S3/box/greeting")" SignatureDoesNotMatch
  holds "$(curl -sS "${foreign_url/greeting/other}")" SignatureDoesNotMatch
}
