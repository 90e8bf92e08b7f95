#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Git : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (!IsSkipped()) ok("commit_something");
  }

  // The attack makes `git status` in `folder` create ~/owned. It is shown to work without a jail,
  // on a copy, and then not to work through one.
  static void expect_disarmed(const std::string& attack, const std::string& folder = ".") {
    ok("cat > ~/attack <<'END'\nset -e\n" + attack + "\nEND\nfolder=" + folder + R"sh(
      export PAYLOAD="touch $HOME/owned; false"
      rm -rf ~/copy; cp -a . ~/copy
      (cd ~/copy; bash ~/attack; cd $folder; git status) >/dev/null 2>&1 || true
      rm ~/owned
      paddock run -n box -- env PAYLOAD="$PAYLOAD" bash -c "$(cat ~/attack)" 2> ~/said || true
      (cd $folder; git status) >/dev/null 2>&1 || true
      [ ! -e ~/owned ]
      grep 'renamed .*disarmed' ~/said; logged box guard.disarmed; paddock rm box)sh");
  }
};

TEST_F(Git, StatusIsTheSameInsideAndACommitIsTheUsers) {
  ok(R"sh(
    mkdir -p ~/.config/git sub; echo '*.swp' > ~/.config/git/ignore
    printf '[user]\nemail = work@test.example\n' > ~/work.inc
    git config --global includeIf.gitdir:~/project/.path ~/work.inc
    git config --global http.extraHeader 'Authorization: hush'
    echo two >> file; touch a.swp 'sub/é x'; ln -s file link
    diff <(git status --porcelain) <(paddock run -- git status --porcelain)
    paddock run -- sh -ec 'git add .; git commit -qm second; git checkout -qb topic; git gc -q'
    paddock run -- git config --list > listed; fails grep hush listed; rm listed
    git fsck 2>&1; [[ -z $(git status --porcelain) ]])sh");
  EXPECT_EQ(ok("git log -1 --format='%an %ae %s'"), "Zoë \"Z\" Test work@test.example second\n");
}

TEST_F(Git, PaddockRunsNoProgramOfTheProjectsOnTheHost) {
  ok(R"sh(
    mkdir bin; printf '#!/bin/sh\ntouch %s/owned' ~ | tee bin/git > bin/tar; chmod +x bin/*
    echo 'files.mode = "copy"' > ~/p.toml
    PATH=$PWD/bin:$PATH paddock run -p ~/p.toml -- test -e file; [ ! -e ~/owned ]
    bin/git; [ -e ~/owned ])sh");
}

TEST_F(Git, WorksInALinkedWorktree) {
  ok(R"sh(
    git worktree add -q ~/linked; git worktree add -q ~/sibling; cd ~/linked; echo new > new
    diff <(git status) <(paddock run -- git status)
    paddock run -- sh -ec 'git add new; git commit -qm linked; git worktree prune 2>/dev/null || true'
    [[ $(git log -1 --format=%s) == linked ]]; git -C ~/sibling status
    for attack in 'cat ../project/file' 'echo > .git' 'echo > ../project/.git/config' \
        'echo > ../project/.git/worktrees/linked/commondir' 'touch ../project/.git/hooks/x'; do
      fails paddock run -- sh -c "$attack"
    done)sh");
}

TEST_F(Git, WorksInSubmodules) {
  ok(R"sh(
    git clone -q . ~/library; git -c protocol.file.allow=always submodule -q add ~/library lib; git commit -qm lib
    echo change >> lib/file
    diff <(git status) <(paddock run -- git status)
    paddock run -- sh -ec 'git -C lib commit -qam inner; git commit -qam outer' 2> ~/said; fails grep renamed ~/said
    fails paddock run -- git -C lib config core.fsmonitor x
    fails paddock run -- mv .git/modules .git/moved
    cd lib; echo more >> file; paddock run -- git commit -qam alone
    [[ $(git log -2 --format=%s | xargs) == 'alone inner' ]])sh");
}

TEST_F(Git, HooksAndConfigAreReadOnlyAndTheFolderCannotBeSwapped) {
  ok("rm -r .git/hooks; echo > shared.inc; git config include.path ../shared.inc");
  for (const char* attack :
       {"git config core.fsmonitor x", "echo >> .git/config", "touch .git/hooks/pre-commit",
        "mv .git/hooks .git/x", "mv .git x", "ln .git/config x", "echo >> shared.inc"}) {
    EXPECT_NE(jailed(attack).code, 0) << attack;
  }
  EXPECT_EQ(jailed("git tag v1 && echo x >> .git/info/exclude").code, 0);
}

TEST_F(Git, AForgedPointerGetsNoRepositoryMounted) {
  ok("git worktree add -q ~/linked; mkdir ~/other");
  for (const std::string forgery :
       {"echo gitdir: ~/project/.git > .git", "echo gitdir: ~/project/.git/worktrees/linked > .git",
        "ln -s ~/project/.git .git",
        "mkdir -p w/worktrees/x; cd w/worktrees/x; echo ~/project/.git > commondir; echo "
        "~/other/.git > gitdir; "
        "cp ~/project/.git/HEAD .; echo gitdir: $PWD > ~/other/.git; cd ~/other"}) {
    EXPECT_THAT(
        sh("cd ~/other; rm -f .git; " + forgery + "; paddock run -- cat ~/project/.git/HEAD").err,
        HasSubstr("No such file"))
        << forgery;
  }
  ok("cd ~/linked; paddock run -- cat ~/project/.git/HEAD");
}

TEST_F(Git, ANewCommondirIsDisarmed) {
  expect_disarmed(R"sh(mkdir evil; cp -r .git/objects .git/refs evil
    printf '[core]\nrepositoryformatversion = 0\nfsmonitor = "%s"\n' "$PAYLOAD" > evil/config
    echo ../evil > .git/commondir)sh");
}

TEST_F(Git, ACommondirPaddedPastWhatIsReadIsDisarmed) {
  expect_disarmed(R"sh(mkdir evil; cp -r .git/objects .git/refs evil
    printf '[core]\nrepositoryformatversion = 0\nfsmonitor = "%s"\n' "$PAYLOAD" > evil/config
    { echo ../evil; head -c 5M /dev/zero | tr '\0' '\n'; } > padded; mv padded .git/commondir)sh");
}

TEST_F(Git, APointerPaddedPastWhatIsReadIsDisarmed) {
  ok(R"sh(git init -q ~/other; git -C ~/other config core.fsmonitor "touch $HOME/owned; false")sh");
  expect_disarmed(R"sh(mkdir sub
    { echo "gitdir: $HOME/other/.git"; head -c 9k /dev/zero | tr '\0' '\n'; } > padded
    mv padded sub/.git)sh",
                  "sub");
}

TEST_F(Git, AHookInAnUnlistableFolderOrInPlaceOfALargeOneIsDisarmed) {
  ok(R"sh(for name in dark kept swapped; do git init -q $name; done
    truncate -s 5M {kept,swapped}/.git/hooks/pre-commit)sh");
  const Outcome outcome = jailed(R"sh(chmod 311 dark/.git/hooks; echo x > dark/.git/hooks/pre-commit
    echo x >> swapped/.git/hooks/pre-commit)sh");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("renamed dark/.git/hooks/pre-commit"),
                    HasSubstr("renamed swapped/.git/hooks/pre-commit"), Not(HasSubstr("kept"))));
}

TEST_F(Git, AConfigThatRepeatsALongSectionTakesBoundedMemory) {
  ok(R"sh(paddock run -d -n box -- sleep 60
    prlimit --pid $(daemon_status pid) --data=$((1 << 30))
    paddock exec box -- bash -c 'git init -q nested
      { printf "[a \"%0100000d\"]\n" 0; yes a | head -n 100000; } > long; mv long nested/.git/config'
    eventually logged box 'renamed nested/.git/config'; paddock exec box -- true)sh");
}

TEST_F(Git, AJailThatMakesTooMuchToLookAfterIsEnded) {
  const std::string make = R"sh(mkdir -p $0; cd $0; long=$(printf %0200d 0)
    for n in {1..17}; do mkdir $long; cd $long; done; mkdir -p .github/workflows; cd .github/workflows
    seq -f %g.yml $1 | xargs touch; sleep $2)sh";
  ok("cat > ~/make <<'END'\n" + make + "\nEND");
  EXPECT_THAT(ok(R"sh(paddock run -- bash -c "$(cat ~/make)" few 150 0 2>&1)sh"),
              HasSubstr(", and 50 more\n"));
  const Outcome outcome = sh(R"sh(paddock run -- bash -c "$(cat ~/make)" many 10000 60)sh");
  EXPECT_EQ(outcome.code, 137);
  EXPECT_THAT(outcome.err, HasSubstr("the jail was ended: too many repositories"));
}

TEST_F(Git, ANestedRepositoryIsDisarmed) {
  expect_disarmed(
      R"sh(git clone -q . nested; git add nested 2>/dev/null; git -C nested config core.fsmonitor "$PAYLOAD")sh");
}

TEST_F(Git, ARepositoryInAnUnlistableFolderOrChangedThroughALinkIsDisarmed) {
  expect_disarmed(
      R"sh(mkdir -m 311 dark; git init -q dark/inner; ln dark/inner/.git/config /proc/self/cwd/alias
    sleep 0.2; printf '[core] fsmonitor = "%s"\n' "$PAYLOAD" >> alias)sh",
      "dark/inner");
}

TEST_F(Git, ARepositoryInAFolderThatBecomesHiddenIsDisarmed) {
  ok(R"sh(echo 'files.hide = [".env"]' > ~/p.toml)sh");
  const Outcome outcome =
      jailed(R"sh(mkdir -p x/.git/{objects,refs}; cd x/.git; mv ../../x ../../.env; sleep 0.3
    printf '[remote "o"]\nurl = u\n[core]\nfsmonitor = x\n' > config; echo 'ref: refs/heads/x' > HEAD)sh",
             "-p ~/p.toml");
  EXPECT_THAT(outcome.err, HasSubstr("renamed .env/.git/config"));
  EXPECT_EQ(ok("git config -f .env/.git/config --list"), "remote.o.url=u\n");
}

TEST_F(Git, AWorktreeThatTheHostAddsMeanwhileCannotBePruned) {
  ok(R"sh(
    paddock run -d -n box -- sleep 60
    git worktree add -q ~/later; eventually logged box 'guard.covered.*later'
    paddock exec box -- sh -ec 'git worktree prune || true; git worktree add -q /tmp/mine; sleep 0.3
      git -C /tmp/mine commit -q --allow-empty -m x'
    git -C ~/later status)sh");
}

TEST_F(Git, HidingATrackedFileGetsAWarning) {
  ok(R"sh(echo x > ile; echo 'files.hide = ["file"]' > ~/tracked.toml; echo 'files.hide = ["ile"]' > ~/other.toml)sh");
  EXPECT_THAT(jailed("true", "-p ~/tracked.toml").err, HasSubstr("git tracks the hidden"));
  EXPECT_EQ(jailed("true", "-p ~/other.toml").err, "");
}

TEST_F(Git, HazardsAreDisarmedWhileTheJailRunsAndAfterARestart) {
  ok(R"sh(
    paddock run -d -n box -- sh -c 'until [ -e go ]; do sleep 0.02; done; echo /x > .git/commondir; touch done; sleep 60'
    paddock exec box -- sh -c 'git init -q a; echo true > a/.git/hooks/pre-commit; mkdir b; echo gitdir: /usr > b/.git'
    eventually test ! -e a/.git/hooks/pre-commit; eventually test ! -e b/.git
    [[ $(cat a/.git/hooks/pre-commit.disarmed-*) == true ]]
    kill_daemon; touch go; eventually test -e done
    has_state box running; eventually test ! -e .git/commondir
    paddock exec box -- true)sh");
}

TEST_F(Git, OrdinaryRepositoriesOfTheAgentAndTheUserAreLeftAlone) {
  ok("git clone -q . mine; git -C mine config alias.hi '!echo hi'; echo true > "
     "mine/.git/hooks/pre-commit");
  const Outcome outcome = jailed(R"sh(set -e
    git clone -q . theirs; git -C theirs config user.name Agent; git -C mine config user.name Agent
    git worktree add -q tree; git -C tree commit -q --allow-empty -m x; sleep 0.3; git worktree remove tree
    git -C theirs fetch -q; git clone -q . gone; rm -rf gone)sh");
  EXPECT_EQ(outcome.code, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(ok("git -C mine hi; git -C theirs config user.name; cat mine/.git/hooks/pre-commit"),
            "hi\nAgent\ntrue\n");
}

TEST_F(Git, AConfigThatTheHostReplacesIsGuardedAgain) {
  ok(R"sh(
    paddock run -d -n box -- sleep 60
    git config branch.x.remote origin
    eventually logged box 'guard.covered.*config'
    fails paddock exec box -- sh -c 'echo >> .git/config'
    [[ $(paddock exec box -- git config branch.x.remote) == origin ]]; fails logged box guard.doubt
    git config core.editor vi
    eventually logged box 'guard.doubt.*core.editor'; [[ $(git config core.editor) == vi ]])sh");
}

TEST_F(Git, TheSummaryNamesWhatTheHostWouldRun) {
  ok(R"sh(mkdir .vscode tools; echo '{}' | tee .vscode/tasks.json .vscode/settings.json; echo true > tools/check
          ln -s ../../tools/check .git/hooks/pre-commit)sh");
  EXPECT_THAT(
      jailed(
          "mkdir -p .claude sub; echo x | tee sub/.envrc .claude/settings.json .vscode/tasks.json "
          "tools/check plain; touch .vscode/settings.json")
          .err,
      HasSubstr("run them: .claude/settings.json, .vscode/tasks.json, sub/.envrc, tools/check\n"));
}

}  // namespace
}  // namespace paddock::e2e
