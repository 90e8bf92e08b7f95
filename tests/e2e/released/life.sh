# shellcheck shell=bash
# The life that `make` has a released binary lead. It leaves these files:
#   home.tar.gz      a home folder, with its projects and Paddock's state
#   direct.paddock   the archive of one of its sandboxes
#   home.txt         what the release reports once it has opened that home folder
#   direct.txt       and once it has imported that archive
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/released/kit.sh
source "$SOURCE/tests/e2e/released/kit.sh"

# The daemon's clock is eleven years slow. All that can age, from a ttl to the authority's
# certificate, has then done so already, and the tests meet the same files on any day.
long_ago() { DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 faketime -m -f -11y "$@"; }

# The other host's certificates must be good by both clocks.
openssl() { long_ago openssl "$@" -days 5000; }

# `bash ask DIALECT TEXT` in a jail. Each dialect has a named conversation, and "plain" has none.
ask() {
  local message="{\"role\": \"user\", \"content\": \"$2\"}"
  local curl=(curl -sS --fail-with-body ${INSECURE:+-k} -o /dev/null)
  [ "$1" = plain ] || curl+=(-H "Paddock-Conversation: $1")
  case $1 in
    anthropic | plain)
      "${curl[@]}" https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" \
        -d "{\"model\": \"claude-sonnet-4-5\", \"max_tokens\": 999, \"stream\": true,
          \"tools\": [{\"name\": \"Bash\"}], \"messages\": [$message]}"
      ;;
    chat)
      "${curl[@]}" https://api.openai.com/v1/chat/completions \
        -H "Authorization: Bearer $OPENAI_API_KEY" \
        -d "{\"model\": \"gpt-5\", \"max_completion_tokens\": 999, \"messages\": [$message]}"
      ;;
    responses)
      "${curl[@]}" https://api.openai.com/v1/responses -H "Authorization: Bearer $OPENAI_API_KEY" \
        -d "{\"model\": \"gpt-5\", \"max_output_tokens\": 999, \"input\": [$message]}"
      ;;
    gemini)
      "${curl[@]}" -H "x-goog-api-key: $GEMINI_API_KEY" \
        https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-pro:generateContent \
        -d "{\"contents\": [{\"role\": \"user\", \"parts\": [{\"text\": \"$2\"}]}]}"
      ;;
  esac
}

# `bash fetch CURL_ARGUMENT...` prints a status. An approval covers the headers too.
fetch() { curl -s ${INSECURE:+-k} -A fetch -m 30 -o /dev/null -w '%{http_code}\n' "$@"; }

# The jail's clock is right, so to it the slow daemon's certificates have expired.
work() {
  export INSECURE=1
  mkdir -p ~/.claude/projects/-home-zoe-project
  echo session >~/.claude/projects/-home-zoe-project/session.jsonl
  for step in anthropic:one chat:two responses:three gemini:four anthropic:five \
    'plain:RUN: ls' 'plain:RUN: rm -r src'; do
    echo "$step" >>log
    bash ask "${step%%:*}" "${step#*:}"
    sleep 0.2
  done
  rm old
  ln -s log link
  printf '\0\1\2' >src/binary
  chmod 700 src/main
  echo 'the work is done'
}

serve_mcp() {
  while read -r request; do
    echo >>~/calls
    echo "${request/\"method\":\"ping\"/\"result\":{\"calls\":$(wc -l <~/calls)\}}"
  done
}

# write_project NAME
write_project() {
  mkdir -p ~/"$1"/src
  cd ~/"$1" || exit
  git init -q --template=
  echo old >old
  echo main >src/main
  script_of ask >./ask
  script_of fetch >./fetch
  script_of work >./work
}

write_settings() {
  mkdir -p "$PADDOCK_HOME"
  echo 'snapshots.base.setup = "echo prepared >from-snapshot"' >"$PADDOCK_HOME/daemon.toml"
  script_of serve_mcp >~/server
  cat >~/direct.toml <<'END'
extends = ["claude", "codex", "gemini"]
llm.max_turns = 20
tools = [{ name = "Bash", match = "rm ", action = "deny" }]
END
  cat >~/copy.toml <<'END'
files.mode = "copy"
files.cache = ["~/.cache/things"]
limits.ttl = "36500d"
network.allow = ["api.example"]
network.ask = ["POST other.example/**"]
credentials.token = { from = "env:KEY", env = "TOKEN", hosts = ["api.example"] }
mcp.servers.counter = { command = ["bash", "/home/zoe/server"], files.read = ["~/server"] }
END
  echo 'limits.ttl = "30d"' >~/brief.toml
  echo 'files.snapshot = "base"' >~/prepared.toml
}

live_in_the_project() {
  write_project project
  paddock run -n direct -p ~/direct.toml -- bash work
  paddock budget direct --max-turns 9
  paddock fork direct fork --at 3
  paddock resume fork -- sh -c 'echo forked >>log; INSECURE=1 bash ask anthropic aside'
  paddock replay direct --keep
  paddock export direct "$RESULTS/kept/direct.paddock"
}

in_copy() { paddock exec copy -- env INSECURE=1 "$@" </dev/null; }

live_in_a_copy() {
  paddock run -d -n copy -p ~/copy.toml -- sleep 200
  # shellcheck disable=SC2016 # The jail's shell expands it.
  in_copy sh -c 'echo $TOKEN >~/placeholder; echo cached >~/.cache/things/one; echo new >new'
  same "$(in_copy bash fetch https://allowed.example/)" 403
  paddock allow copy allowed.example
  paddock revoke copy token
  in_copy bash fetch https://other.example/pay -d 5 &
  eventually waiting 1
  paddock approve --sandbox "$(paddock approvals --json | query 'rows[0]["id"]')"
  wait $!
  holds "$(in_copy curl -s -d '{"id":1,"method":"ping"}' paddock.internal/mcp/counter)" '"calls":1'
  paddock stop copy
}

live_in_another_project() {
  write_project other
  echo 'env.GREETING = "trusted"' >paddock.toml
  paddock trust
  live_in_a_copy
  for name in claude forgotten removed; do
    paddock run -n "$name" -p claude -- env INSECURE=1 bash ask anthropic "hello $name"
  done
  paddock forget forgotten
  paddock rm removed
  paddock snapshot build base
  paddock run -n prepared -p ~/prepared.toml -- true
  paddock run -n brief -p ~/brief.toml -- true
  # Its jail is still there when the folder is packed, as at a power cut.
  paddock run -d -n interrupted -- sh -c 'echo half >unfinished; sleep 200'
  eventually test -e unfinished
}

report_on() {
  reports record history --json "$1"
  reports record history --json --search five "$1"
  reports record log --json "$1"
  reports record budget --json "$1"
  reports record checkpoints --json "$1"
}

report_on_home() {
  reports record ls --json
  reports record snapshot ls --json
  reports record approvals --json --remembered
  reports record history --json --search hello
  for group in sandbox model day; do
    reports record usage --json --by "$group"
  done
  for name in $(paddock ls --json | query "*(r['name'] for r in rows)"); do
    report_on "$name"
  done
  for name in direct fork copy interrupted; do
    reports record diff "$name"
  done
  reports record diff direct --from 2 --to 5 --json
  for turn in 1 2 3 4 5 7; do
    reports record history direct --request "$turn"
  done
  reports record audit key
  reports record audit verify --json --head ~/audit.head --key ~/audit.pub
}

# tags: user-only
Life.IsLivedAndReported() {
  become_zoe
  write_settings
  long_ago paddock daemon &
  eventually test -S "$PADDOCK_HOME/paddock.sock"
  live_in_the_project
  live_in_another_project
  paddock audit key >~/audit.pub
  paddock audit head >~/audit.head
  kill_daemon -TERM

  cd ~ || exit
  tar -czf "$RESULTS/kept/home.tar.gz" --sort=name --owner=zoe:1000 --group=zoe:1000 .
  chmod -R u+w .
  find . -mindepth 1 -delete
  open_home "$RESULTS/kept/home.tar.gz"
  report_on_home >"$RESULTS/kept/home.txt"

  import_elsewhere "$RESULTS/kept/direct.paddock"
  {
    report_on direct
    reports record diff direct
    reports record audit verify --json
  } >"$RESULTS/kept/direct.txt"
}
