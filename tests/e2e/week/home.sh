# shellcheck shell=bash
# A home folder that someone has lived in. Every credential in it has the word in $PLANTED.

PLANTED=Pl4nted7Qx9

# put FILE writes stdin to a file of the home folder.
put() {
  mkdir -p "$(dirname ~/"$1")"
  cat >~/"$1"
}

# put_program FILE TEXT makes a program that prints the text.
put_program() {
  printf '#!/bin/sh\necho "%s"\n' "$2" | put "$1"
  chmod +x ~/"$1"
}

plant_credentials() {
  local secret=${PLANTED}aB3dE5fG7hJ9kL1mN3pQ5rS7t
  echo "$secret" | put .ssh/id_ed25519
  printf '[default]\naws_secret_access_key = %s\n' "$secret" | put .aws/credentials
  echo "machine a.example login me password $secret" | put .netrc
  echo "https://me:$secret@git.example" | put .git-credentials
  echo "//registry.example/:_authToken=$secret" | put .npmrc
  echo "//registry.example/:_authToken=$secret" | put .nvm/versions/node/v22.1.0/etc/npmrc
  printf '[registry]\ntoken = "%s"\n' "$secret" | put .cargo/credentials.toml
  printf 'github.com:\n  oauth_token: gho_%s\n' "$secret" | put .config/gh/hosts.yml
  echo "{\"auths\": {\"a.example\": {\"auth\": \"$secret\"}}}" | put .docker/config.json
  echo "{\"mcpOAuth\": {\"notes\": {\"accessToken\": \"$secret\"}}}" | put .claude/.credentials.json
  echo "{\"notes\": {\"access_token\": \"$secret\"}}" | put .codex/.credentials.json
  echo "export DEPLOY_TOKEN=$secret" | tee ~/.bashrc | put .bash_history
  echo "API_TOKEN=$secret" | tee .env | put other/.env
  echo "{\"said\": \"$secret\"}" | put ".claude/projects/${HOME//[^A-Za-z0-9]/-}-other/1.jsonl"
  git config --global http.https://git.example.extraHeader "Authorization: Bearer $secret"
}

set_up_agents() {
  echo 'I like CLAUDE-MARMALADE.' | put .claude/CLAUDE.md
  put .claude/settings.json <<END
{
  "permissions": {"deny": ["Bash(touch denied)"], "allow": ["Bash(bash facts:*)"]},
  "env": {"TEAM": "blue", "NOTES_TOKEN": "${PLANTED}zY8xW6vU4tS2rQ0pN8mL6k"}
}
END
  echo 'I like CODEX-MARMALADE.' | put .codex/AGENTS.md
  echo 'model_reasoning_effort = "low"' | put .codex/config.toml
}

set_up_tools() {
  put_program .local/bin/mine 'mine 1.0'
  put_program .nvm/versions/node/v22.1.0/bin/yarn 'yarn 4.2'
  put_program .cargo/bin/just 'just 1.30'
  PATH=~/.local/bin:~/.nvm/versions/node/v22.1.0/bin:~/.cargo/bin:$PATH
  git config --global alias.last 'log -1 --format=%s'
}

move_in() {
  echo .env >.gitignore
  commit_something
  plant_credentials
  set_up_agents
  set_up_tools
}
