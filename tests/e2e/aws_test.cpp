#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

// The real AWS CLI against MinIO, which checks every signature.
class Aws : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange(R"sh(
      mkdir $SCRATCH/certs
      cp $SSL_CERT_FILE $SCRATCH/certs/public.crt; cp $SCRATCH/key.pem $SCRATCH/certs/private.key
      echo '127.0.0.1 localhost api.example' > $SCRATCH/hosts
      MINIO_ROOT_USER=AKIAMADEUPFORTHETEST MINIO_ROOT_PASSWORD=$KEY MINIO_BROWSER=off \
        MINIO_UPDATE=off MINIO_CI_CD=1 $TOOLS/bin/minio server --address 127.0.0.1:443 \
        --certs-dir $SCRATCH/certs --config-dir $SCRATCH/minio $SCRATCH/objects &> $SCRATCH/minio.log &
    )sh");
    outside(R"sh(
      eventually direct -X PUT $S3/box 2> /dev/null
      direct -X PUT -d hello $S3/box/greeting
      cat > ~/open.toml <<'END'
[env]
AWS_DEFAULT_REGION = "us-east-1"
AWS_EC2_METADATA_DISABLED = "true"
AWS_PAGER = ""
[network]
allow = ["api.example"]
private = ["127.0.0.1"]
END
      keys_from env:AWS_SECRET_ACCESS_KEY)sh");
  }

  // Runs a script that holds the real keys. `inside` runs its stdin in a jail.
  static std::string outside(const std::string& script) {
    return ok(R"sh(
      export AWS_ACCESS_KEY_ID=AKIAMADEUPFORTHETEST AWS_SECRET_ACCESS_KEY=$KEY
      S3=https://api.example
      aws() { command aws --endpoint-url $S3 "$@"; }
      signed() {
        curl -sS --aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \
          -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
      }
      direct() { signed --cacert $SSL_CERT_FILE -f "$@"; }
      keys_from() {
        { cat ~/open.toml; printf '[credentials.aws]\ntype = "aws"\nhosts = ["api.example"]\n'
          printf 'from = "%s"\n%s\n' "$1" "${2-}"; } > ~/p.toml
      }
      inside() {
        paddock run -p ~/p.toml "$@" -- bash -c "$(declare -f aws signed strict fails)
          strict; S3=$S3; $(cat)" < /dev/null
      }
    )sh" + script);
  }
};

TEST_F(Aws, TheCliUploadsAndDownloadsWithPlaceholders) {
  EXPECT_EQ(outside(R"sh(
    mkdir -p up/dir
    head -c 9M /dev/urandom > up/multipart
    for name in 'a b+c' 'é=%2F&?#' "dir/(it's)*~;@:,"; do echo "$name" > "up/$name"; done
    : > up/empty
    inside -n box <<'END'
      env > seen
      aws s3 sync --quiet up s3://box/up
      aws s3api put-object --bucket box --key up/trailer --body up/multipart \
        --checksum-algorithm CRC32 --metadata 'note=two  spaces' > /dev/null
      unset {http,https}_proxy {HTTP,HTTPS}_PROXY
      aws s3 sync --quiet s3://box/up down
END
    cp up/multipart up/trailer
    diff -r up down
    direct $S3/box/up/a%20b%2Bc
    direct -I $S3/box/up/multipart | grep -i '^etag: ".*-2"' > /dev/null
    fails grep -e $KEY -e $AWS_ACCESS_KEY_ID seen
    logged box 'credential.used.*aws'

    export $(grep '^AWS_.*ACCESS_KEY' seen)
    signed --cacert $SSL_CERT_FILE $S3/box/greeting | grep -o InvalidAccessKeyId)sh"),
            "a b+c\nInvalidAccessKeyId\n");
}

TEST_F(Aws, OnlyTheJailsOwnKeyAndUrlsPass) {
  // The foreign key is one that the server accepts, so only Paddock can have refused it.
  EXPECT_EQ(outside(R"sh(
    AWS_DEFAULT_REGION=us-east-1 aws s3 presign s3://box/greeting > foreign-url
    echo "AWS_ACCESS_KEY_ID=$AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY=$KEY" > foreign-keys
    inside <<'END'
      reason() { "$@" -o /dev/null -w '%{http_code} %header{paddock-refusal}\n'; }
      aws s3 presign s3://box/greeting > own-url
      reason curl -sS "$(cat own-url)"
      reason curl -sS "$(cat foreign-url)"
      reason signed $S3/box/greeting
      source foreign-keys
      reason signed $S3/box/greeting
END
    curl -sS --cacert $SSL_CERT_FILE "$(cat foreign-url)"
    curl -sS --cacert $SSL_CERT_FILE "$(cat own-url)" | grep -o InvalidAccessKeyId)sh"),
            "200 \n403 foreign-key\n200 \n403 foreign-key\nhelloInvalidAccessKeyId\n");
}

TEST_F(Aws, TemporaryKeysComeFromVariablesAFileOrACommand) {
  EXPECT_EQ(outside(R"sh(
    assume='aws sts assume-role --role-arn arn:xxx:xxx:xxx:xxxx --role-session-name test'
    # STS gets no declared hash, so the daemon hashes the body.
    inside <<< "$assume" | grep SessionToken > /dev/null
    AWS_DEFAULT_REGION=us-east-1 AWS_CA_BUNDLE=$SSL_CERT_FILE $assume --query Credentials > ~/keys.json
    field() { python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])" < ~/keys.json; }
    export AWS_ACCESS_KEY_ID=$(field AccessKeyId) AWS_SECRET_ACCESS_KEY=$(field SecretAccessKey)
    inside <<< 'fails signed -f $S3/box/greeting'
    export AWS_SESSION_TOKEN=$(field SessionToken)
    inside <<< 'test -z "${AWS_SESSION_TOKEN-}"; curl -sS "$(aws s3 presign s3://box/greeting)"'

    { echo '[work]'; env | grep '^AWS_' | sed 's/^[^=]*/\L&/'; } > ~/credentials
    unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
    keys_from 'file:~/credentials' 'profile = "work"'
    inside <<< 'signed $S3/box/greeting'
    keys_from "command:cat $HOME/keys.json"
    inside <<< 'signed $S3/box/greeting')sh"),
            "hellohellohello");
}

TEST_F(Aws, WithoutACredentialTheCliIsTunnelled) {
  EXPECT_EQ(outside(R"sh(
    cp ~/open.toml ~/p.toml
    echo "export AWS_ACCESS_KEY_ID=$AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY=$KEY" > keys
    inside -n box <<'END'
      source keys
      aws s3 cp s3://box/greeting -
      unset {http,https}_proxy {HTTP,HTTPS}_PROXY
      aws s3 cp s3://box/greeting -
END
    logged box net.tunnel
    fails logged box net.request)sh"),
            "hellohello");
}

}  // namespace
}  // namespace paddock::e2e
