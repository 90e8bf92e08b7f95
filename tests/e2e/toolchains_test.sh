# shellcheck shell=bash disable=SC2016
# The user's own tools in a jail. Unless a test says "real", a manager is a stand-in with the real
# one's layout.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# make_tool PATH LINE... writes a shell script.
make_tool() {
  mkdir -p "${1%/*}"
  printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
  chmod +x "$1"
}

# plant PATH...
plant() {
  for path; do
    mkdir -p "${path%/*}"
    echo 'token = planted-secret' >"$path"
  done
}

sees_nothing_planted() {
  same "$(jailed "$@" 'grep -rsl planted-secre[t] ~ --exclude-dir=node_modules || true')" ''
}

as_outside() { same "$(jailed "$1")" "$(bash -c "$1")"; }

# A Python of its own, whose library is the system's.
make_python() {
  local real
  real=$(realpath /usr/bin/python3)
  mkdir -p "$1"/{bin,lib}
  cp "$real" "$1/bin/python3"
  ln -s "/usr/lib/${real##*/}" "$1/lib/"
}

make_pyenv() {
  make_tool "$1/versions/3.9/bin/python3" 'echo 3.9'
  make_tool "$1/versions/3.12/bin/python3" 'echo 3.12'
  make_tool "$1/libexec/pyenv" \
    'exec "$PYENV_ROOT/versions/${PYENV_VERSION:-$(cat "$PYENV_ROOT/version")}/bin/$2"'
  make_tool "$1/shims/python3" "export PYENV_ROOT=$1" "exec $1/libexec/pyenv exec python3"
  echo 3.12 >"$1/version"
  PATH=$1/shims:$PATH
}

# tags: root
Toolchains.RunTheUsersVersionsAndHideTheirCredentials() {
  make_pyenv ~/.pyenv
  make_tool ~/.nvm/versions/node/v22/bin/node 'echo v22'
  make_tool ~/.rustup/toolchains/stable/bin/cargo 'echo stable'
  echo 'default_toolchain = "stable"' >~/.rustup/settings.toml
  make_tool ~/.cargo/bin/rustup \
    'exec ~/.rustup/toolchains/$(cut -d\" -f2 ~/.rustup/settings.toml)/bin/${0##*/}'
  ln -s rustup ~/.cargo/bin/cargo
  make_tool ~/.sdkman/candidates/maven/3.9/bin/mvn 'echo 3.9'
  ln -s ~/.sdkman/candidates/maven/3.9 ~/.sdkman/candidates/maven/current
  make_tool ~/.asdf/installs/ruby/3.3/bin/ruby 'echo 3.3'
  echo 'ruby 3.3' >~/.tool-versions
  make_tool ~/.asdf/shims/ruby 'exec ~/.asdf/installs/$(tr " " / <~/.tool-versions)/bin/ruby'
  make_tool ~/.volta/tools/image/yarn/4/bin/yarn 'echo 4'
  make_tool ~/.volta/bin/volta-shim 'exec "$VOLTA_HOME"/tools/image/yarn/4/bin/yarn'
  ln -s ~/.volta/bin/volta-shim ~/.volta/bin/yarn
  make_tool ~/brew/Cellar/jq/1.8/bin/jq 'echo 1.8'
  mkdir -p ~/brew/bin ~/conda/conda-meta
  ln -s ../Cellar/jq/1.8/bin/jq ~/brew/bin/jq
  make_tool ~/conda/bin/R 'cat ~/conda/lib/R'
  mkdir ~/conda/lib && echo 4.4 >~/conda/lib/R
  plant ~/.cargo/credentials.toml ~/.nvm/versions/node/v22/etc/npmrc ~/.pyenv/versions/3.9/pip.conf \
    ~/.sdkman/candidates/maven/3.9/conf/settings.xml ~/conda/{.condarc,conda-meta/state} \
    ~/brew/etc/my.cnf ~/.ssh/id_rsa ~/.cargo/bin/notes
  export VOLTA_HOME=~/.volta
  PATH=~/.nvm/versions/node/v22/bin:~/.cargo/bin:~/.sdkman/candidates/maven/current/bin:$PATH
  PATH=~/.asdf/shims:~/.volta/bin:~/brew/bin:~/conda/bin:$PATH

  all='echo $(python3) $(node) $(cargo) $(mvn) $(ruby) $(yarn) $(jq) $(R)'
  same "$(jailed "$all")" '3.12 v22 stable 3.9 3.3 4 1.8 4.4'
  same "$(paddock run -p cargo -- bash -lc "$all")" '3.12 v22 stable 3.9 3.3 4 1.8 4.4'
  same "$(PYENV_VERSION=3.9 jailed python3)" 3.9
  sees_nothing_planted --
  exits 1 jailed 'touch ~/.pyenv/shims/python3'
  holds "$err" 'Read-only file system'

  echo 'personal.enabled = false' >~/off.toml
  same "$(jailed -p ~/off.toml -- 'command -v python3; ls -d ~/.pyenv 2>&- || true')" /usr/bin/python3
}

Toolchains.PassOnOnlyPathsAndVersions() {
  make_pyenv ~/elsewhere
  export PYENV_ROOT=~/elsewhere PYENV_VERSION=3.9 UV_PYTHON='https://me:word@host' OTHER=1
  plant ~/notes
  export UV_PYTHON_INSTALL_DIR=~
  exits 0 jailed 'echo "$(python3) $PYENV_ROOT ${UV_PYTHON-no} ${OTHER-no}"'
  same "$out" "3.9 $HOME/elsewhere no no"
  holds "$err" 'left out UV_PYTHON, which is no version'
  sees_nothing_planted --
}

# tags: root
Toolchains.ShowTheProgramsOfAFolderAndLetTheAgentAddItsOwn() {
  venv=~/.local/share/pipx/venvs/tool
  make_python ~/.local/share/uv/python/cpython-3
  ~/.local/share/uv/python/cpython-3/bin/python3 -m venv --without-pip "$venv"
  packages=("$venv"/lib/python3*/site-packages)
  echo 'print("from pipx")' >"${packages[0]}/tool.py"
  user_site=$(python3 -m site --user-site)
  mkdir -p ~/.local/bin "$user_site"
  echo 'print("from pip")' >"$user_site/mine.py"
  printf '#!%s\nimport tool\n' "$venv/bin/python" >"$venv/bin/tool"
  printf '#!/usr/bin/python3\nimport mine\n' >~/.local/bin/mine
  chmod +x "$venv/bin/tool" ~/.local/bin/mine
  ln -s "$venv/bin/tool" ~/.local/bin/tool
  make_tool ~/at-home 'echo at home'
  plant ~/.local/bin/notes ~/.local/share/keyrings/login ~/.netrc ~/diary
  chmod +x ~/diary
  PATH=~/.local/bin:~:$PATH

  same "$(jailed 'tool; mine; at-home')" $'from pipx\nfrom pip\nat home'
  sees_nothing_planted --
  same "$(jailed "cp /bin/echo ~/.local/bin/new && touch $user_site/new.py && new works")" works
  absent ~/.local/bin/new "$user_site/new.py"
}

Toolchains.NameAProgramThatIsLeftOutAndItsNamesakeOnce() {
  make_tool ~/bin/curl 'export API_TOKEN=planted-secret-4711' 'echo mine'
  make_tool ~/bin/wget 'export API_TOKEN=$(pass show api 2>&-)' 'echo mine'
  PATH=~/bin:$PATH
  exits 0 jailed 'wget; command -v curl'
  same "$out" $'mine\n/usr/bin/curl'
  holds "$err" "left out $HOME/bin/curl of your PATH: it holds a key; in the jail, curl is /usr/bin/curl"
  exits 0 jailed true
  same "$err" ''
  sees_nothing_planted --
}

# tags: root
Toolchains.ShowNoKeyInAScriptOrBesideOne() {
  make_tool ~/tools/bin/fine 'echo fine' 'token_name="github-token"' 'true || curl -u "me:$PASS" x'
  make_tool ~/tools/bin/deploy 'API_TOKEN=planted-secret1'
  make_tool ~/tools/lib/env.sh 'API_TOKEN=planted-secret1'
  make_tool ~/bin/lower 'password="planted-secret1"'
  make_tool ~/bin/web 'curl -s -u me:planted-secret1 x'
  make_tool ~/bin/db 'mysql -h db -pplanted-secret1'
  ln -s ~/tools/bin/fine ~/bin/
  make_tool ~/mono/app/bin/app 'echo app'
  plant ~/mono/app/lib/notes
  git init -q ~/mono
  PATH=~/bin:~/mono/app/bin:$PATH
  same "$(jailed 'fine; app' | xargs)" 'fine app'
  sees_nothing_planted
}

Toolchains.NothingThatAJailWritesShowsMore() {
  make_tool ~/private/bin/deploy 'echo planted-secret'
  plant ~/private/lib/notes
  mkdir -p bin .venv/bin ~/other/{.git,bin} ~/bin
  ln -s ~/private/bin/deploy bin/deploy
  ln -s ~/private/bin tools
  ln -s ~/private/bin/deploy .venv/bin/python
  echo "home = $HOME/private/bin" >.venv/pyvenv.cfg
  ln -s "$PWD/bin/deploy" ~/bin/through-the-project
  ln -s ~/private/bin/deploy ~/other/bin/of-another-project
  printf '#!%s\n' ~/private/bin/deploy >~/other/bin/scripted
  chmod +x ~/other/bin/scripted
  ln -s ~/private root
  export PYENV_ROOT=$PWD/root
  PATH=$PWD/bin:$PWD/tools:$PWD/.venv/bin:~/bin:~/other/bin:$PATH
  exits 0 jailed 'ls -d ~/private 2>&- || echo "$UV_PROJECT_ENVIRONMENT"'
  same "$out" "$HOME/.cache/paddock-venv"
  holds "$err" 'a jail could have made the link'
  holds "$err" "the virtualenv $PWD/.venv does not work in the jail"

  ln -s ~/private/bin/deploy ~/bin/by-the-user
  same "$(jailed by-the-user)" planted-secret
}

Toolchains.AVirtualenvKeepsItsInterpreter() {
  make_python ~/opt/python
  plant ~/opt/python/pip.conf ~/opt/notes
  ~/opt/python/bin/python3 -m venv --without-pip .venv
  as_outside '.venv/bin/python -c "import sys; print(sys.prefix, sys.base_prefix)"'
  sees_nothing_planted --
  make_python ~/opt/another
  ~/opt/another/bin/python3 -m venv --without-pip backend/.venv
  as_outside 'backend/.venv/bin/python -c "import sys; print(sys.base_prefix)"'
  export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH
  as_outside 'echo "$VIRTUAL_ENV"; command -v python3'
  echo 'files.mode = "copy"' >~/copy.toml
  exits 0 jailed -p ~/copy.toml -- 'echo "${VIRTUAL_ENV-none}"'
  same "$out" none
  holds "$err" 'does not work in the copy at /workspace'
}

Toolchains.AStoreIsTheProjectsOwn() {
  plant ~/.local/share/pnpm/store/v10/index
  jailed 'echo kept >"$pnpm_config_store_dir/new"'
  same "$(jailed 'cat ~/.local/share/pnpm/store/*')" kept
  absent ~/.local/share/pnpm/store/new
  mkdir ~/second && cd ~/second || return
  same "$(jailed 'ls ~/.local/share/pnpm/store')" ''
}

Toolchains.AProfileAddsOne() {
  make_tool ~/kit/shims/kit 'cat "$KIT_HOME/data/$KIT_VERSION"'
  plant ~/kit/data/login
  echo two >~/kit/data/2
  cat >~/p.toml <<'END'
[personal.toolchains.kit]
variable = "KIT_HOME"
show = ["shims", "data"]
hide = ["data/login"]
versions = ["KIT_VERSION"]
END
  export KIT_HOME=~/kit KIT_VERSION=2 PATH=~/kit/shims:$PATH
  same "$(jailed -p ~/p.toml -- kit)" two
  sees_nothing_planted -p ~/p.toml --
  exits 1 jailed kit
}

# tags: full
Toolchains.RealUvKeepsTheVirtualenv() {
  needs_conda
  mkdir -p ~/.local/bin
  cp "$TOOLS/bin/uv" ~/.local/bin/
  PATH=~/.local/bin:$PATH
  printf '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3"\n' >pyproject.toml
  uv -q sync --offline --python "$TOOLS/bin/python3"
  touch .venv/mine
  as_outside 'uv -q run --offline python -c "import ssl, sys; print(sys.version, sys.prefix)"'
  present .venv/mine
}

# tags: full
Toolchains.RealMiseChoosesTheVersionWithoutItsEnv() {
  needs_conda
  mkdir -p ~/.local/bin ~/.config/mise
  cp "$TOOLS/bin/mise" ~/.local/bin/
  make_tool ~/.local/share/mise/installs/node/18.0.0/bin/node 'echo 18'
  make_tool ~/.local/share/mise/installs/node/22.0.0/bin/node 'echo 22'
  printf '[tools]\nnode = "22.0.0"\n[env]\nWORD = "planted-secret"\n' >~/.config/mise/config.toml
  PATH=~/.local/share/mise/shims:~/.local/bin:$PATH
  mise reshim
  same "$(jailed node)" 22
  printf '[tools]\nnode = "18.0.0"\n[env]\nA = "b"\n' >mise.toml
  same "$(jailed node)" 18
  sees_nothing_planted --
}
