# shellcheck shell=bash
# An S3 server as https://s3.example:9000 with the bucket "box", on the loopback of a test's world.

S3=https://s3.example:9000
S3_KEY_ID=AKIAMADEUPFORTHETEST

# These two are for `arrange`, after any other host's certificate is in place. The first starts
# MinIO, so call needs_conda before it.
start_storage() {
  MINIO_ROOT_USER=$S3_KEY_ID MINIO_ROOT_PASSWORD=$KEY \
    MINIO_BROWSER=off MINIO_UPDATE=off MINIO_CI_CD=1 \
    serve_storage "$TOOLS/bin/minio" server --address 127.0.0.1:9000 \
    --certs-dir "$SCRATCH/certs" --config-dir "$SCRATCH/minio" "$SCRATCH/objects"
}
start_storage_stand_in() {
  serve_storage python3 -B "$SOURCE/tests/e2e/storage/stand_in.py" "$SCRATCH/certs" "$S3_KEY_ID" \
    "$HOME/storage-rules"
}

# storage_rules WORD... makes the stand-in stricter, from now on; its source has the words.
storage_rules() { echo "$*" >~/storage-rules.new && mv ~/storage-rules{.new,}; }

# serve_storage COMMAND...
serve_storage() {
  mkdir "$SCRATCH/certs"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=s3 \
    -addext subjectAltName=DNS:s3.example -keyout "$SCRATCH/certs/private.key" \
    -out "$SCRATCH/certs/public.crt" 2>/dev/null
  cat "$SCRATCH/certs/public.crt" >>"$SSL_CERT_FILE"
  echo '127.0.0.1 s3.example' >>"$SCRATCH/hosts"
  "$@" &>"$SCRATCH/storage.log" &
  eventually s3 /box -X PUT 2>/dev/null
}

# s3 PATH CURL_ARGUMENT... makes a request with the real keys.
s3() {
  curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u "$S3_KEY_ID:$KEY" \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$S3$1" "${@:2}"
}

# Gives the daemon of $PADDOCK_HOME, which must not be running yet, that storage.
use_storage() {
  install -d -m 700 "$PADDOCK_HOME"
  cat >"$PADDOCK_HOME/storage-keys" <<END
[default]
aws_access_key_id = $S3_KEY_ID
aws_secret_access_key = $KEY
END
  cat >>"$PADDOCK_HOME/daemon.toml" <<END
[storage]
endpoint = "$S3"
bucket = "box"
prefix = "paddock"
END
}
