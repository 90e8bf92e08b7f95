#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

const std::string tools = R"sh(
  listing() { (cd "$1"; find . -mindepth 1 -printf '%p %y %m %l\n' | sort; find . -type f -readable -exec md5sum {} + | sort); }
  make_files() { mkdir -p src empty; seq 100 > src/a; echo b > b; echo gone > gone; head -c 3000 /dev/urandom > bin; printf '\0' >> bin; }
  )sh";

class Diff : public EndToEnd {};
class Undo : public EndToEnd {};
class Apply : public EndToEnd {
 protected:
  static std::string after_copy(const std::string& agent, const std::string& script) {
    return ok(tools + "make_files; printf 'files.mode = \"copy\"' > ~/p.toml\n" +
              "paddock run -n box -p ~/p.toml -- sh -c '" + agent + "'\n" + script);
  }
};

TEST_F(Diff, GitAppliesThePatchAndReversesIt) {
  EXPECT_EQ(ok(tools + R"sh(make_files; echo x > becomes; : > hollow; cp -a . ~/old
    paddock run -n box -- bash -c 'sed -i "s/^5.$/changed/; 90d" src/a; printf unended > b; rm gone hollow becomes; ln -s b becomes
      head -c 3000000 /dev/urandom >> bin; chmod +x src/a; : > nothing; printf "a\r\nb\r\n" > "with space"; echo x > "$(printf "odd\n\"\377")"'
    paddock diff box > ~/patch; cp -a ~/old ~/new; cd ~/new; git apply ~/patch 2>/dev/null
    diff -r --no-dereference ~/new ~/project; [ -x src/a ]
    git apply -R ~/patch 2>/dev/null; diff -r --no-dereference ~/new ~/old; paddock diff box --stat src ./b)sh"),
            "modified b  +1 -1\nmodified src/a  +10 -11\n2 files changed, +11 -12\n");
}

TEST_F(Diff, GoesBetweenAnyTwoPointsAndLeavesOutTheUsersLaterWork) {
  EXPECT_EQ(
      ok(R"sh(paddock run -n box -- touch one; paddock resume box -- touch two .envrc; touch mine
    paths() { paddock diff box --json "$@" | query "*(r['path'] + '!' * r['runs_on_host'] for r in rows)"; }
    paths; paths --from run; paths --to c2; paths --from last --to now; paddock checkpoints box 2>/dev/null | cut -c1-9 | xargs)sh"),
      ".envrc! one two\n.envrc! two\none\nmine\nID AT c1 start c2 end c3 start c4 end\n");
  EXPECT_THAT(sh("paddock diff box --from 9").err, HasSubstr("no checkpoint for turn 9"));
  EXPECT_THAT(sh("paddock diff box ../x").err, HasSubstr("from the project's top"));
}

TEST_F(Diff, ATerminalGetsNoEscapes) {
  EXPECT_EQ(ok(R"sh(paddock run -n box -- sh -c 'printf "\033]0;x\a\n" > f'
    paddock diff box | grep -c $'\033'; script -qec 'paddock diff box' /dev/null </dev/null | { grep -c $'\033' || true; })sh"),
            "1\n0\n");
}

TEST_F(Undo, BringsBackADeletedProjectAndIsItselfUndone) {
  EXPECT_EQ(
      ok(tools +
         R"sh(make_files; ln -s nowhere link; echo x > shut; chmod 000 shut; listing . > ~/before
    paddock run -n box -- sh -c 'rm -rf ./*; echo new > new'; listing . > ~/after
    paddock undo box --dry-run | wc -l; listing . | diff - ~/after
    paddock undo box 2> ~/said >/dev/null; listing . | diff - ~/before
    $(grep -o 'paddock undo box --to c[0-9]*' ~/said) >/dev/null; listing . | diff - ~/after
    cd; rm -rf project; paddock undo box >/dev/null; listing project | diff - ~/before)sh"),
      "7\n");
}

TEST_F(Undo, TakesBackCommitsUnlessTheUserHasCommittedSince) {
  EXPECT_EQ(
      ok(R"sh(git init -q; echo 1 > f; git add f; commit() { git -c user.name=n -c user.email=e commit -qam "$1"; }; commit first
    agent="echo 2 > f; git -c user.name=n -c user.email=e commit -qam agent"
    paddock run -n box -- sh -c "$agent"; git status >/dev/null; paddock undo box; git log --format=%s; git status -s; git fsck
    paddock resume box; touch g; git add g; commit mine; code_of paddock undo box; git log --format=%s | xargs)sh"),
      "modified .git\nmodified f\nfirst\n1\nmine agent first\n");
}

TEST_F(Undo, KeepsWhatTheUserChangedSince) {
  ok(tools +
     R"sh(make_files; paddock run -n box -- sh -c 'echo agent > b; echo agent > src/a; mkdir new; touch new/f'
    echo user > b; echo user > gone; touch new/mine; rm bin)sh");
  const auto refused = sh("paddock undo box");
  EXPECT_EQ(refused.code, 1);
  EXPECT_THAT(refused.err, HasSubstr("you have changed these since: b\n"));
  EXPECT_EQ(ok(R"sh(cat src/a; paddock undo box -f >/dev/null; cat b gone; ls new bin | xargs
    paddock undo box --to c3 >/dev/null; cat b)sh"),
            "agent\nb\nuser\nbin new: mine\nuser\n");
}

TEST_F(Undo, FollowsNoLinkAndFlagsWhatTheHostRuns) {
  EXPECT_EQ(
      ok(R"sh(mkdir dir ~/outside; echo in > dir/f; echo in > file; echo x > .envrc; echo out > ~/outside/f
    paddock run -n box -- sh -c "rm -r dir file .envrc; ln -s $HOME/outside dir; ln -s $HOME/outside/f file"
    paddock undo box 2>&1 | grep -c 'review .envrc'; cat dir/f file ~/outside/f; find . -type l)sh"),
      "1\nin\nin\nout\n");
}

TEST_F(Undo, ANewHiddenLinkExemptsNothing) {
  EXPECT_EQ(ok(R"sh(mkdir src; echo good > src/a; echo 'files.hide = [".env"]' > ~/p.toml
    paddock run -n box -p ~/p.toml -- sh -c 'echo bad > src/a; ln -s src .env'; paddock undo box; cat src/a)sh"),
            "modified src/a\ngood\n");
}

TEST_F(Undo, WaitsForTheJailToStop) {
  ok("paddock run -d -n box -- sh -c 'touch f; sleep 200'; eventually test -e f");
  EXPECT_THAT(sh("paddock undo box").err, HasSubstr("first `paddock stop box`"));
  ok("paddock stop box; paddock run -d -n other -- sleep 200");
  EXPECT_THAT(sh("paddock undo box").err, HasSubstr("other is working in that project"));
  EXPECT_EQ(ok("paddock stop other; paddock undo box"), "deleted  f\n");
}

TEST_F(Undo, AnInterruptedOneIsFinishedByTheNext) {
  EXPECT_EQ(ok(tools + R"sh(for i in $(seq 3000); do echo $i > f$i; done; listing . > ~/before
    paddock run -n box -- sh -c 'for f in f*; do echo agent > $f; done'
    paddock undo box >/dev/null 2>&1 &
    for _ in $(seq 2000000); do read -r line < f1; [ "$line" = agent ] || break; done; kill_daemon; wait $! || true
    paddock undo box >/dev/null; listing . | diff - ~/before
    paddock undo box -f --to c3 >/dev/null; cat f* | uniq)sh"),
            "agent\n");
}

TEST_F(Apply, BringsChangesWholeOrByPathAndAgain) {
  EXPECT_EQ(
      after_copy(
          "echo 1 >> src/a; chmod +x b; rm gone; rmdir empty; mkdir -p new/deep; ln -s b link; "
          "head -c 2500000 /dev/zero > big; touch .envrc .git/hooks/pre-commit",
          R"sh(paddock apply box --dry-run 2>/dev/null | wc -l; paddock apply box src; ls | xargs
    paddock apply box 2>&1 | grep -c 'review .envrc'; ls -A | xargs; [ -x b ]; [ -d new/deep ]; [ ! -e .git/hooks/pre-commit ]; paddock apply box
    paddock resume box -- sh -c 'seq 100 > src/a; echo 1 >> big'; paddock apply box; wc -c < big)sh"),
      "6\nmodified src/a\nb bin empty gone src\n1\n.envrc .git b big bin link new src\n"
      "modified big\nmodified src/a\n2500002\n");
  EXPECT_THAT(sh("paddock apply box typo").err, HasSubstr("no change at typo"));
  EXPECT_THAT(sh("paddock run -n direct -- true; paddock apply direct").err,
              HasSubstr("there already"));
}

TEST_F(Apply, OverwritesNoEditOfTheUsers) {
  EXPECT_EQ(after_copy("echo agent > b; echo agent > new; rm gone",
                       R"sh(echo user > b; echo user > gone; echo user > src/a
    code_of paddock apply box; ls | xargs; paddock apply box -f >/dev/null; cat b b.before-apply gone.before-apply src/a new)sh"),
            "1\nb bin empty gone src\nagent\nuser\nuser\nuser\nagent\n");
}

TEST_F(Apply, AFolderWithTheUsersFilesIsNotReplacedUnasked) {
  EXPECT_EQ(after_copy("rm -r src; echo agent > src",
                       R"sh(touch src/mine; code_of paddock apply box; ls src | xargs
    paddock apply box -f >/dev/null; cat src; ls src.before-apply | xargs)sh"),
            "1\na mine\nagent\na mine\n");
}

TEST_F(Apply, WhatIsNoLongerCoveredIsNotDeleted) {
  EXPECT_EQ(
      after_copy(
          "rm gone",
          R"sh(paddock export box ~/box.pad; echo 'checkpoints.exclude = ["src/"]' > ~/less.toml
    paddock import ~/box.pad -n moved -p ~/less.toml >/dev/null; paddock apply moved --project . 2> ~/said; ls src; grep -c 'out: src' ~/said)sh"),
      "deleted  gone\na\n1\n");
}

TEST_F(Apply, FollowsNoLinkThatItBroughtEarlier) {
  EXPECT_EQ(after_copy("ln -s ../outside way", R"sh(mkdir ~/outside; paddock apply box
    paddock resume box -- sh -c 'rm way; mkdir way; touch way/f'
    code_of paddock apply box -f way/f; paddock apply box; ls way ~/outside | grep -c '^f$'; find . -type l)sh"),
            "added    way\n1\ndeleted  way\nadded    way/f\n1\n");
}

}  // namespace
}  // namespace paddock::e2e
