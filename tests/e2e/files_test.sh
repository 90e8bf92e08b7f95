# shellcheck shell=bash
# Hidden, shared, cached and copied files, and the ports between a jail and the host.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# tags: root
Files.HiddenOnesLookEmptyWhateverTheirNames() {
  mkdir -p 'deep/mes clés' conf real ~/docs
  echo secret |
    tee .env deep/.env 'deep/mes clés/é.pem' conf/prod.yml real/target ~/docs/notes.key
  echo plain | tee conf/dev.yml ~/docs/readme
  ln -s real/target linked
  ln -s nowhere dangling
  echo 'files.read = ["~/d*s"]' >~/open.toml
  cat >~/p.toml <<'END'
[files]
read = ["~/d*s"]
hide = [".env", "deep/mes clés/", "conf/prod.*", "linked", "dangling", "absent", "~/docs/*.key"]
END
  search='grep -Rhs -e secret -e plain . ~/docs --exclude-dir .git'
  exits 0 jailed -p ~/p.toml -- "$search"
  same "$out" $'plain\nplain'
  same "$(paddock run -p ~/p.toml -- cat .env | wc -c)" 0

  for change in 'echo > .env' 'rm .env' 'mv .env x' 'ln .env x' 'mv conf x' 'rm linked'; do
    exits 1 jailed -p ~/p.toml -- "$change"
    matches "$err" 'Read-only file system|Device or resource busy|Invalid cross-device link'
  done

  # Where nothing is hidden, the search finds the six files, one of them also through its link.
  # The dangling one is why grep ends with 2.
  exits 2 jailed -p ~/open.toml -- "$search"
  same "$(grep -c secret <<<"$out")" 7
}

bytes_seen_in_box() { paddock exec box -- cat "$@" | wc -c; }

# tags: root
Files.AHiddenOneThatTheHostReplacesOrCreatesIsHiddenAgain() {
  echo old >.env
  echo 'files.hide = [".env", "*.pem"]' >~/p.toml
  paddock run -d -n box -p ~/p.toml -- sleep 200
  sed -i s/old/secret/ .env
  mkdir new
  echo secret | tee new/key.pem new/shown
  gets_logged box 'guard.covered.*\.env'
  gets_logged box 'guard.covered.*key.pem'
  same "$(bytes_seen_in_box .env new/key.pem)" 0
  same "$(bytes_seen_in_box new/shown)" 7
  same "$(cat .env)" secret

  kill_daemon
  sed -i s/secret/newer/ .env
  becomes 0 bytes_seen_in_box .env
}

Files.ReadAndWriteFollowTheUsersLinksAndNarrowTheProject() {
  mkdir -p ~/'vrai dossier' frozen
  echo text >frozen/file
  ln -s 'vrai dossier' ~/lién
  ln -s nowhere ~/dangling
  cat >~/p.toml <<'END'
[files]
write = ["~/lién", "~/dangling"]
read = ["frozen"]
END
  exits 1 jailed -p ~/p.toml -- 'cp frozen/file ~/lién/; echo > frozen/file'
  holds "$err" 'left out of the jail' 'Read-only file system'
  same "$(cat ~/'vrai dossier/file')" text
  same "$(cat frozen/file)" text
}

Files.ABroadProjectMustBeAskedForAndStillHidesTheState() {
  mkdir -p ~/them/.ssh
  for folder in /var/tmp /usr/bin ~/them; do
    exits 125 env -C "$folder" paddock run -- true
    holds "$err" --broad
  done

  cd ~
  unset PADDOCK_HOME
  echo mine >notes
  exits 125 paddock run -- true
  holds "$err" --broad
  same "$(paddock run --broad -- cat ~/notes)" mine
  paddock run --broad -- touch made
  present made

  present ~/.local/state/paddock/paddock.db
  same "$(paddock run --broad -- ls -A ~/.local/state/paddock)" ''
  exits 1 paddock run --broad -- mv .local moved
  holds "$err" 'Device or resource busy'
}

count_runs_in_both_caches() {
  echo >>~/.npm/runs
  echo >>build/cache/runs
  echo "$(wc -l <~/.npm/runs) $(wc -l <build/cache/runs)"
}

# tags: root
Files.CachesPersistBetweenRunsOfAProject() {
  echo 'files.cache = ["~/.npm", "build/cache"]' >~/p.toml
  mkdir ~/.npm ~/other
  count=$(script_of count_runs_in_both_caches)
  same "$(jailed --rm -p ~/p.toml -- "$count")" '1 1'
  same "$(jailed --rm -p ~/p.toml --allow a.example -- "$count")" '2 2'
  same "$(jailed --rm -p ~/p.toml --project ~/other -- "$count")" '1 1'
  same "$(find ~/.npm build -type f)" ''
}

look_around_and_change_a_file() {
  pwd
  cd ..
  ls -Am
  stat -c %a file
  echo changed >file
}

# tags: root
Files.ACopyLeavesTheProjectAlone() {
  commit_something
  mkdir -p 'sub é' empty
  echo secret >.env
  ln -s file link
  chmod 751 file
  cat >~/p.toml <<'END'
[files]
mode = "copy"
hide = [".env"]
END
  cd 'sub é'
  exits 0 jailed -n box -p ~/p.toml -- "$(script_of look_around_and_change_a_file)"
  same_lines "$out" <<'END'
/workspace/sub é
.git, empty, file, link, sub é
751
END
  cd ..
  same "$(paddock resume box -- git diff --name-only)" file
  same "$(cat file)" one

  search=(grep -rh --exclude-dir hooks "$PADDOCK_HOME"/sandboxes/*/workspace -e)
  finds_none "${search[@]}" secret
  same "$("${search[@]}" changed)" changed
}

Files.ACloneObeysTheSandboxsRules() {
  arrange start_upstream
  commit_something
  git clone -q --bare . "$SCRATCH/served"
  git -C "$SCRATCH/served" update-server-info
  url=https://allowed.example/served

  exits 125 jailed --git "$url" -- true
  holds "$err" 'cannot clone' '--allow allowed.example'
  same "$(jailed --git "$url" --rm --allow allowed.example -- 'pwd; cat file')" $'/workspace\none'
  same "$(paddock ls --json)" ''
}

Files.EverydayToolsWork() {
  cat >tools.py <<'END'
import multiprocessing, socket, threading
server = socket.socket(socket.AF_UNIX)
server.bind("/tmp/socket")
server.listen()
threading.Thread(target=lambda: server.accept()[0].send(b"unix")).start()
client = socket.socket(socket.AF_UNIX)
client.connect("/tmp/socket")
with multiprocessing.Pool(2) as pool:
    print(client.recv(9).decode(), pool.map(abs, [-1, -2]))
END
  same "$(paddock run -- python3 tools.py)" 'unix [1, 2]'

  cat >main.cpp <<'END'
#include <thread>
int twice(int n) { return 2 * n; }
int main() { std::thread(twice, 21).join(); }
END
  paddock run -- g++ -g main.cpp
  holds "$(paddock run -- gdb -batch -ex 'break twice' -ex run -ex finish ./a.out)" \
    'Value returned is $1 = 42'
}

page_at() { curl -s "http://127.0.0.1:$1/page"; }
listeners() { ss -Hltn | awk '{ print $4 }' | sort | xargs; }

serve_on_two_ports() {
  python3 -m http.server --bind ::1 9000 &
  exec python3 -m http.server 8000
}

Ports.ADevServerIsPublishedAtTheStartOrLaterAndAcrossARestart() {
  echo served >page
  paddock run -d -n box --publish 8000 --allow a.example:8000 -- \
    bash -c "$(script_of serve_on_two_ports)"
  becomes served page_at 8000
  exits 7 page_at 9000
  paddock publish box 9001:9000
  becomes served page_at 9001
  same "$(listeners)" '127.0.0.1:8000 127.0.0.1:9001'

  kill_daemon
  paddock ls
  same "$(page_at 8000)" served
  same "$(page_at 9001)" served

  exits 125 paddock run --publish 8000 -- touch ran
  holds "$err" 'publish on another, as in 18000:8000'
  absent ran
  exits 125 paddock publish box 8080:80
  holds "$err" 'from 1024'

  paddock stop box
  same "$(listeners)" ''
}

Ports.OnlyTheNamedHostPortIsForwardedIn() {
  echo served >page
  for port in 8000 8001; do
    python3 -m http.server --bind 127.0.0.1 "$port" &
    becomes served page_at "$port"
  done
  same "$(paddock run -n box --forward 8000 -- curl -sS http://localhost:8000/page)" served
  exits 7 paddock run --forward 8000 -- curl -sS http://localhost:8001/page
  was_logged box 'port=8000 rule=forward'
}
