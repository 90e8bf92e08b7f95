#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Checkpoints : public EndToEnd {
 protected:
  static std::string run(const std::string& script) {
    return ok(R"sh(export ANTHROPIC_API_KEY=$KEY
      listed() { api /v1/sandboxes/${2:-box}/checkpoints | query "*(c['$1'] for c in rows[0]['checkpoints'])"; }
      held() { paddock fork box "at$1" --at "$1" 2>/dev/null; paddock resume -q "at$1" -- sh -c "$2"; }
      cat > say <<'END'
curl -sS https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -o /dev/null \
  -d '{"model":"m","max_tokens":9,"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"RUN: x"}]}'
END
      )sh" + script);
  }
};

TEST_F(Checkpoints, ATurnsIsFinishedBeforeItsToolCallIsReleased) {
  start_upstream();
  // Reading the large file takes far longer than the provider does.
  EXPECT_EQ(
      run(R"sh(paddock run -q -n box -p claude -- sh -c 'echo before | tee aa > zz; head -c 60M /dev/urandom > big
      sh say; echo after | tee aa > zz'
    listed kind; listed exact; held 1 'cat aa zz'; held end 'cat aa zz')sh"),
      "start turn end\nTrue True True\nbefore\nbefore\nafter\nafter\n");
}

TEST_F(Checkpoints, OneThatAWriterDisturbsIsTakenAgainWithTheJailFrozen) {
  start_upstream();
  // The writer keeps "a" equal to "z" or one ahead of it, with slow reading between the two.
  run(R"sh(cat > writer <<'END'
import os
for n in range(10**7):
    for name in "az":
        with open(".next-" + name, "w") as file:
            file.write(str(n))
        os.replace(".next-" + name, name)
END
    paddock run -q -n box -p claude -- sh -c 'head -c 30M /dev/urandom > m; python3 writer &
      until [ -e z ]; do sleep 0.01; done; sh say'
    [ "$(listed exact | cut -d' ' -f2)" = True ]; [[ $(held 1 'echo $(($(cat a) - $(cat z)))') == [01] ]])sh");
}

TEST_F(Checkpoints, LeaveOutDependenciesCachesAndHiddenFiles) {
  EXPECT_EQ(run(R"sh(mkdir -p node_modules build src/build dist logs; echo private > .env
    touch node_modules/a build/a src/build/a dist/a logs/a
    printf 'files.hide = [".env"]\n[checkpoints]\nexclude = ["logs"]\ninclude = ["dist"]' > ~/p.toml
    paddock run -q -n box -p ~/p.toml -- true
    held start 'find . -path ./.git -prune -o -type f -print | sort | xargs')sh"),
            "./dist/a ./say ./src/build/a\n");
}

TEST_F(Checkpoints, AProjectOverTheLimitRunsWithoutAndSaysSo) {
  run("echo 'checkpoints.max_size = \"1MiB\"' > ~/p.toml; head -c 900K /dev/zero > a");
  EXPECT_THAT(sh("paddock run -n small -p ~/p.toml -- true").err, Not(HasSubstr("no checkpoints")));
  const Outcome large = sh("cp a b; paddock run -n box -p ~/p.toml -- echo ran");
  EXPECT_EQ(large.out, "ran\n");
  EXPECT_THAT(large.err,
              HasSubstr("cannot be undone: the files come to more than checkpoints.max_size"));
}

TEST_F(Checkpoints, GoWithTheirLastSandbox) {
  run(R"sh(head -c 8M /dev/urandom > big; paddock run -q -n box -- true; paddock fork box kept
    is_small() { (( $(du -sk $PADDOCK_HOME/content | cut -f1) < 2000 )); }
    paddock rm box; paddock fork kept again --at start; paddock resume -q again -- cat big | cmp - big
    fails is_small; paddock rm kept again; eventually is_small)sh");
}

}  // namespace
}  // namespace paddock::e2e
