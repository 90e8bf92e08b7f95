# shellcheck shell=bash
# MinIO as https://s3.example:9000 with the bucket "box", on the loopback of a test's world.

S3=https://s3.example:9000

# With the privileges that set the world up, and after any other host's certificate is in place.
start_storage() {
  mkdir "$SCRATCH/certs"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=s3 \
    -addext subjectAltName=DNS:s3.example -keyout "$SCRATCH/certs/private.key" \
    -out "$SCRATCH/certs/public.crt" 2>/dev/null
  cat "$SCRATCH/certs/public.crt" >>"$SSL_CERT_FILE"
  echo '127.0.0.1 s3.example' >>"$SCRATCH/hosts"
  MINIO_ROOT_USER=AKIAMADEUPFORTHETEST MINIO_ROOT_PASSWORD=$KEY MINIO_BROWSER=off MINIO_UPDATE=off \
    MINIO_CI_CD=1 "$TOOLS/bin/minio" server --address 127.0.0.1:9000 --certs-dir "$SCRATCH/certs" \
    --config-dir "$SCRATCH/minio" "$SCRATCH/objects" &>"$SCRATCH/minio.log" &
  echo $! >"$SCRATCH/minio.pid"
  eventually s3 /box -X PUT 2>/dev/null
}

# s3 PATH CURL_ARGUMENT... makes a request with the real keys.
s3() {
  curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u "AKIAMADEUPFORTHETEST:$KEY" \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$S3$1" "${@:2}"
}

# Gives the daemon of $PADDOCK_HOME, which must not be running yet, that storage.
use_storage() {
  install -d -m 700 "$PADDOCK_HOME"
  printf '[default]\naws_access_key_id = AKIAMADEUPFORTHETEST\naws_secret_access_key = %s\n' "$KEY" \
    >"$PADDOCK_HOME/storage-keys"
  printf '[storage]\nendpoint = "%s"\nbucket = "box"\nprefix = "paddock"\n' "$S3" \
    >>"$PADDOCK_HOME/daemon.toml"
}
