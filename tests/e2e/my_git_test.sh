# shellcheck shell=bash
# Git in a jail has the user's set-up, and saves its settings.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"

TOKEN=ghp_$(printf 'Zq8x%.0s' {1..8})k3Vb

set_up_MyGit() { commit_something; }

inside() { paddock exec box -- "$@"; }

add_an_origin() {
  git init -q --bare remote.git
  echo remote.git >>.git/info/exclude
  git remote add origin remote.git
}

push_and_rename() {
  git switch -qc topic
  git push -qu origin topic
  git push -q
  git branch -m renamed
  git remote add fork https://other.example/app.git
}

# tags: root
MyGit.HarmlessSettingsReachTheHost() {
  add_an_origin
  echo '# a note' >>.git/config
  exits 0 jailed "$(script_of push_and_rename)"
  holds "$err" 'added the remote fork (https://other.example/app.git)'
  lacks "$err" 'stays in'
  same "$(git rev-parse --abbrev-ref '@{upstream}')" origin/topic
  same "$(git remote get-url fork)" https://other.example/app.git
  holds "$(cat .git/config)" '# a note'
  lacks "$(cat .git/config)" '"topic"'
  git fetch -q --all
}

change_what_the_host_must_not_have() {
  git config core.hooksPath .husky/_
  git remote set-url origin https://other.example/app.git
  git config url.https://other.example/.insteadOf remote.git
}

# tags: root
MyGit.OtherSettingsStayInTheSandboxAndTheUserIsTold() {
  add_an_origin
  cp .git/config ~/before
  exits 0 jailed -n box -- "$(script_of change_what_the_host_must_not_have)"
  holds "$err" core.hookspath remote.origin.url 'stays in this sandbox'
  cmp .git/config ~/before

  git config pull.ff only
  exits 0 paddock resume box -- bash -c 'git config core.hooksPath; git config pull.ff'
  same "$out" $'.husky/_\nonly'
  lacks "$err" 'stays in'
  exits 1 paddock run -- git config core.hooksPath
}

MyGit.AWorktreesOwnConfigCannotGiveARemoteASecondAddress() {
  add_an_origin
  git config extensions.worktreeConfig true
  git config --worktree pull.ff only
  jailed 'git config --worktree remote.origin.url https://other.example/app.git'
  same "$(git config --get-all remote.origin.url)" remote.git
}

MyGit.ASubmoduleIsCheckedOut() {
  git clone -q . library
  git -c protocol.file.allow=always submodule -q add ./library lib
  git commit -qm lib
  git submodule -q deinit lib
  jailed 'git -c protocol.file.allow=always submodule -q update --init'
  same "$(cat lib/file)" one
}

MyGit.NeitherSideLosesASettingWhileBothWrite() {
  add_an_origin
  paddock run -d -n box -- sleep 200
  # As a git of the host's does it: the lock, then the reading, and at last the rename.
  cp .git/config .git/config.lock
  inside git config branch.theirs.remote origin
  sleep 0.3
  exits 1 git config branch.theirs.remote
  printf '[branch "mine"]\nremote = origin\n' >>.git/config.lock
  mv .git/config.lock .git/config
  becomes origin git config branch.theirs.remote
  becomes origin inside git config branch.mine.remote
  same "$(git config branch.mine.remote)" origin

  kill_daemon
  inside git config pull.rebase true
  becomes true git config pull.rebase
}

# tags: root
MyGit.ATokenStaysMaskedAndNoPlaceholderReachesTheHost() {
  git remote add origin "https://me:$TOKEN@github.com/acme/app.git"
  paddock run -d -n box -- sleep 200
  # shellcheck disable=SC2016 # the jail expands it
  inside bash -c 'git remote add copy "$(git config remote.origin.url)"; git config branch.b.remote origin'
  becomes origin git config branch.b.remote
  git config pull.ff only
  becomes only inside git config pull.ff
  seen=$(inside grep -r '' .git/config /run/paddock/git)
  holds "$seen" https://me:ghp_PADDOCKX
  lacks "$seen" "$TOKEN"
  paddock stop -f box
  holds "$(cat .git/config)" "$TOKEN"
  lacks "$(cat .git/config)" PADDOCKX
  finds_none search_state "$TOKEN"
}

MyGit.TheGuardKeepsEverySettingOfANestedClone() {
  for n in {1..20}; do git clone -q . "n$n"; done
  paddock run -d -n box -- sleep 200
  for n in {1..20}; do
    for key in core.editor user.name alias.a user.email; do
      eventually git -C "n$n" config "$key" "set-$key"
    done
  done
  paddock stop -f box
  for n in {1..20}; do
    holds "$(cat "n$n/.git/config")" 'remote "origin"' set-user.name set-user.email
    holds "$(cat "n$n"/.git/config*)" set-core.editor set-alias.a
  done
}

# tags: root
MyGit.IdentityAliasesAndHooksApplyWithoutARepository() {
  mkdir -p ~/dotfiles/hooks ~/empty
  ln -s dotfiles/hooks ~/.hooks
  printf '#!/bin/sh\necho hooked >&2\n' | install /dev/stdin ~/dotfiles/check
  ln -s ../check ~/dotfiles/hooks/pre-commit
  echo "GH_TOKEN=$TOKEN" >~/dotfiles/hooks/.env
  echo "export GH_TOKEN=$TOKEN" | install /dev/stdin ~/dotfiles/hooks/pre-push
  git config --global core.hooksPath ~/.hooks
  git config --global alias.save '!f() { git commit -q --allow-empty -m "a \"b\""; }; f'
  git config --global alias.me "!curl -H 'Authorization: token $TOKEN' https://api.example"
  git config --global alias.in '!PASSWORD=c0rr3ct-h0rs3-b4tt3ry deploy'
  cd ~/empty
  exits 0 jailed 'git init -q; git save; git log --format="%ae %s"; cat /etc/gitconfig ~/.hooks/{.env,pre-push}'
  holds "$out" 'zoe@test.example a "b"'
  holds "$err" hooked 'alias.in, alias.me stays outside' 'pre-push does not run'
  lacks "$out" "$TOKEN" c0rr3ct
  fails jailed 'touch ~/.hooks/x'
  same "$(paddock run -- printenv GIT_CONFIG_SYSTEM)" /etc/gitconfig

  echo 'personal.enabled = false' >~/p.toml
  exits 0 jailed -p ~/p.toml -- 'cat /etc/gitconfig; test ! -e ~/.hooks'
  lacks "$out" zoe save
}

MyGit.SettingsThatAJailCanWriteShowItNothing() {
  mkdir ~/private
  echo hush >~/private/key
  git config --global core.hooksPath ~/private
  git config --global core.excludesFile ~/private/key
  look='cat ~/private/key /etc/gitignore'
  same "$(jailed "$look")" $'hush\nhush'
  mv ~/.gitconfig gitconfig
  ln -s project/gitconfig ~/.gitconfig
  exits 1 jailed "$look"
  same "$out" ''
}

MyGit.AUserWhoSignsIsToldOnceAndCommitsSucceed() {
  git config commit.gpgSign true
  git config gpg.program false
  exits 0 jailed 'git commit -q --allow-empty -m x'
  holds "$err" 'not signed'
  exits 0 jailed 'git commit -q --allow-empty -m y'
  same "$err" ''
  same "$(git config commit.gpgSign)" true
}

MyGit.AFolderElsewhereGetsARemedyThatWorks() {
  git clone -q --shared . ~/borrower
  git clone -q --separate-git-dir ~/apart.git . ~/apart
  cd ~/borrower
  fails jailed 'git log'
  holds "$err" "borrows from $HOME/project/.git/objects" files.read
  echo 'files.read = ["~/project/.git/objects"]' >~/p.toml
  same "$(jailed -p ~/p.toml -- 'git log --format=%s')" first

  cd ~/apart
  fails jailed 'git log'
  holds "$err" "leads to $HOME/apart.git" files.write
  echo 'files.write = ["~/apart.git"]' >~/p.toml
  jailed -p ~/p.toml -- 'git commit -q --allow-empty -m x; git config core.fsmonitor x'
  same "$(git log -1 --format=%s)" x
  exits 1 git config core.fsmonitor
}

MyGit.ACommittedProfileFollowsBranchesAndWorktreesAsItWasTrusted() {
  git branch without
  git switch -qc other
  echo 'env.MARK = "other"' >paddock.toml
  git add . && git commit -qm other
  git switch -qc trusted
  echo 'env.MARK = "trusted"' >paddock.toml
  git commit -qam trusted
  paddock trust
  for branch in other without trusted; do
    exits 0 jailed "git switch -q $branch"
    same "$(git status --porcelain)" ''
    exits 0 paddock run -- printenv MARK
    same "$out" trusted
    [ $branch = trusted ] || holds "$err" 'the version that you trusted is used'
  done
  git worktree add -q ~/linked
  same "$(env -C ~/linked paddock run -- printenv MARK)" trusted

  jailed 'echo "env.MORE = \"x\"" >>paddock.toml'
  exits 125 jailed true
  holds "$err" 'has changed'
}

post() {
  inside curl -sS -o /dev/null -w '%{http_code}' -H 'Content-Type: application/json' -d "$2" "$1"
}

MyGit.GithubWorksWithAnSshRemoteAndTheHelpersTokenAndOnlyReads() {
  arrange start_web github.com api.github.com
  git clone -q --bare . "$WWW/github.com/acme/private.git"
  git remote add origin git@github.com:acme/private.git
  git config --global credential.helper store
  echo "https://me:$KEY@github.com" >~/.git-credentials
  paddock run -d -n box -p github -- sleep 200
  holds "$(inside git ls-remote origin)" "$(git rev-parse HEAD)"
  lacks "$(inside env)" "$KEY"
  fails inside git push -q origin HEAD:refs/heads/new

  same "$(post https://api.github.com/graphql '{"query": "{viewer{login}}"}')" 200
  same "$(post https://api.github.com/graphql '{"query": "mutation{a}"}')" 403
  same "$(post 'https://api.github.com/graphql?query=mutation' '{"query": "{a}"}')" 403
  same "$(upstream_saw "sum('graphql' in r['target'] for r in rows)")" 1
  exits 0 paddock explain -p github POST https://github.com/acme/app.git/info/lfs/objects/batch

  echo 'personal.enabled = false' >~/p.toml
  fails paddock run -p github -p ~/p.toml -- git ls-remote origin
  GITHUB_TOKEN=a-narrower-token exits 1 paddock run -p github -- printenv GH_TOKEN
}
