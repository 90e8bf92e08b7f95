#include "base/text.h"
#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Storage : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange("source $SOURCE/tests/e2e/storage.sh; start_storage");
    run(R"sh(use_storage; echo 'storage.presign = true' > ~/p.toml
      s3 /box/private -X PUT -d hidden; paddock run -d -n box -p ~/p.toml -- sleep 200)sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(source $SOURCE/tests/e2e/storage.sh
      inside() { paddock exec ${BOX:-box} -- curl -sS "$@" </dev/null; }
      status() { inside -o /dev/null -w '%{http_code} ' "$@"; }
      issue() { inside http://paddock.internal/presigned-urls -d "$1"; }
      url() { issue "{\"key\": \"$2\", \"method\": \"$1\"${3:-}}" | query "rows[0]['url']"; }
      )sh" + script);
  }
};

TEST_F(Storage, AJailUsesItsOwnPrefixWithoutAKey) {
  run(R"sh(head -c 3000000 /dev/urandom > file; key='reports/ü a+b%2F?.bin'
    inside -f -T file "$(url PUT "$key")"; get=$(url GET "$key")
    kill_daemon; inside -f "$get" | cmp - file; inside -f --noproxy '*' -r 0-9 "$get" | cmp - <(head -c 10 file)
    id=$(paddock ls --json | query "rows[0]['id']")
    s3 "/box/paddock/personal/$id/files/reports/%C3%BC%20a%2Bb%252F%3F.bin" | cmp - file
    inside -f -X DELETE "$(url DELETE "$key")"; [ $(status "$get") = 404 ]
    fails grep -F $KEY <<<$get; paddock exec box -- env | fails grep -F $KEY
    logged box storage.presigned; fails logged box 'net.request.*Signature')sh");
}

TEST_F(Storage, NothingElseOnThatHostIsLetOut) {
  EXPECT_EQ(run(R"sh(put=$(url PUT a); get=$(url GET a); brief=$(url GET a ', "expires_in": 1')
    paddock run -d -n two -p ~/p.toml -- sleep 200 >/dev/null
    by_paddock() { inside -i "$@" | grep -ci '^paddock-refusal' | tr '\n' ' '; }
    status -X PUT -d x "$put"; status "$get"; sleep 1
    by_paddock $S3/box/private; by_paddock "$get&acl="; by_paddock "${get/files\/a/files\/b}"
    by_paddock -X DELETE "$get"; by_paddock "$brief"; BOX=two by_paddock "$get"
    by_paddock -X PUT -H 'x-amz-copy-source: /box/private' "$put"
    by_paddock -H 'Authorization: AWS x:y' "$get"; inside "$get")sh"),
            "200 200 1 1 1 1 1 1 1 1 x");
}

TEST_F(Storage, AKeyCannotClimbAndAProfileMustAskForUrls) {
  run(R"sh(for key in ../x a/../../x /x a//b a/ . '' 'a\\b' 'a\u0000'; do
      issue "{\"key\": \"$key\"}" | grep 'relative path'
    done
    issue '{"key": "a..b/.c"}' | grep '"url"'; issue '{"key": "a", "expires_in": 3601}' | grep 'from 1 to'
    paddock run -d -n plain -- sleep 200; BOX=plain issue '{"key": "a"}' | grep storage.presign
    echo 'network.deny = ["PUT s3.example:9000/**"]' >> ~/p.toml; paddock run -d -n held -p ~/p.toml -- sleep 200
    export BOX=held; inside -X PUT -d x "$(url PUT a)" | grep 'deny rule'; [ $(status "$(url GET a)") = 404 ])sh");
}

}  // namespace
}  // namespace paddock::e2e
