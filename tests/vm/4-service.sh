# shellcheck shell=bash source-path=SCRIPTDIR
# The service: its processes, callers, secrets and configuration.
source ./helpers

config=/etc/paddock/daemon.toml

set_up() {
  start_service
  wait_for_provider
  alice run -d -n hers -- sh -c 'echo private >note; sleep 9010'
  bob run -d -n his -- sleep 9011
}

metric() {
  curl -fsS http://127.0.0.1:9464/metrics |
    awk -v name="$1" '$1 == name { value = $2 } END { print value + 0 }'
}

metric_is() { [ "$(metric "$1")" -eq "$2" ]; }

# reload ok|failed. The signal is asynchronous, so the counter tells when it has been handled.
reload() {
  local counter="paddock_reloads_total{result=\"$1\"}" before
  before=$(metric "$counter")
  systemctl reload paddock
  eventually metric_is "$counter" $((before + 1))
}

fed_at() { systemctl show --property=WatchdogTimestampMonotonic --value paddock; }
fed_since() { [ "$(fed_at)" -gt "$1" ]; }
journal_has() { journalctl --unit=paddock --output=cat --grep="$1"; }

test_the_daemon_is_unprivileged() {
  expect 0 cat "/proc/$(main_pid paddock)/status"
  said "^Uid:\s+$(id -u paddock)\s"
  said '^CapBnd:\s+0+$'
  same "$(stat --format='%U %a' /var/lib/paddock)" 'paddock 700'
  as alice test ! -w /run/paddock-launcher/launcher.sock
}

test_the_watchdog_is_fed() {
  eventually fed_since "$(fed_at)"
  same "$(systemctl show --property=NRestarts --value paddock)" 0
}

test_each_jail_has_a_uid_and_a_cgroup_of_its_own() {
  local pid uid uids=() groups=()
  for pid in "$(sleeper 9010)" "$(sleeper 9011)"; do
    uid=$(stat --format=%u "/proc/$pid")
    expect 2 getent passwd "$uid"
    expect 0 cgroup_of "$pid"
    said '/paddock-launcher\.service/.'
    uids+=("$uid") groups+=("$output")
  done
  differ "${uids[@]}"
  differ "${groups[@]}"
}

test_an_agent_uses_a_systemd_credential_that_it_never_sees() {
  expect 0 alice run -n talk -p scripted -- sh -c 'env; python3 agent.py say Hello'
  said 'So far you have said: Hello'
  said '^SCRIPTED_KEY=.'
  never_said $key
  expect 0 alice history talk
  said Hello
  expect 1 grep -rlF --devices=skip $key /var/lib/paddock
}

test_the_example_profile_starts() {
  expect 0 alice run --rm -p claude -- printenv ANTHROPIC_API_KEY
  said '^sk-ant-api03-'
}

test_the_workspace_is_a_copy() {
  expect 0 alice exec hers -- sh -c 'pwd; ls'
  said '^/workspace$'
  said '^agent\.py$'
  said '^note$'
  test ! -e ~alice/project/note
}

test_a_workspace_is_cloned_under_the_rules_of_its_profile() {
  git init --quiet /srv/origin
  echo cloned >/srv/origin/file
  git -C /srv/origin add file
  git -C /srv/origin -c user.name=Test -c user.email=test@example.invalid commit --quiet -m First
  git -C /srv/origin update-server-info
  systemd-run --unit=origin python3 -m http.server --bind 127.0.0.1 --directory /srv 80
  eventually curl -fs http://127.0.0.1/origin/.git/HEAD

  local url=http://scripted-provider.test/origin/.git
  expect 0 alice run --rm -p scripted --git $url -- cat file
  said '^cloned$'
  expect 125 alice run --rm -p offline --git $url -- cat file
  systemctl stop origin
}

# Jails inherit the launcher's hardening.
test_ordinary_programs_work_in_a_jail() {
  alice exec hers -- setarch --addr-no-randomize true
  alice exec hers -- python3 -c 'if True:
    import mmap, multiprocessing, os, socket
    mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    os.openpty()
    socket.if_nameindex()
    socket.create_server(("127.0.0.1", 3000))
    assert multiprocessing.Pool(1).map(abs, [-1]) == [1]'
}

# Such a port is captured by nftables, whose modules the kernel must load for a hardened launcher.
test_a_rule_can_name_any_port() {
  expect 0 alice run --rm -p port -- curl -fsS --noproxy '*' scripted-provider.test:9464/metrics
  said paddock_jails_running
}

test_callers_are_kept_apart() {
  expect 0 bob ls
  said his
  never_said hers
  expect 125 bob exec hers -- cat note
  expect 125 bob attach hers
  expect 125 bob log hers
  expect 125 bob history hers
  expect 125 bob stop hers
  expect 125 bob rm -f "$(alice ls --json | jq -r 'select(.name == "hers").id')"
  expect 1 bob exec his -- test -e note
  expect 0 alice exec hers -- cat note
  said private
}

test_a_stranger_is_refused() {
  expect 125 mallory ls
  expect 125 client mallory PADDOCK_TOKEN=wrong paddock ls
  expect 0 robot ls
}

test_a_caller_cannot_widen_its_grant() {
  echo 'network.allow = ["scripted-provider.test"]' >~bob/project/wide.toml
  expect 125 bob run -p scripted -- true
  said 'not granted'
  expect 125 bob run -p wide.toml -- true
  expect 125 bob run --allow scripted-provider.test -- true
  expect 125 bob run --forward 443 -- true
  expect 125 bob allow his scripted-provider.test
  expect 0 bob exec his -- curl -sS https://scripted-provider.test/
  said 'no rule allows'
}

test_quotas_hold() {
  robot run -n first -- true
  robot run -d -n second -- sleep 9012
  expect 125 robot resume first
  said max_running
  robot stop -f second
  expect 125 robot run -n third -- true
  said max_sandboxes
  robot rm second
  robot run -n third -- true
}

test_metrics_count_jails_and_events() {
  local started='paddock_events_total{kind="jail.started"}' running before
  running=$(metric paddock_jails_running)
  before=$(metric "$started")
  bob run -d -n counted -- sleep 9013
  eventually metric_is paddock_jails_running $((running + 1))
  test "$(metric "$started")" -gt "$before"
  bob rm -f counted
  eventually metric_is paddock_jails_running "$running"
}

test_a_reload_applies_a_good_file_and_survives_a_bad_one() {
  local daemon stream
  daemon=$(main_pid paddock)
  alice exec hers -- sh -c 'echo before; until [ -e go ]; do sleep 0.5; done; echo after' \
    >/tmp/stream &
  stream=$!
  eventually grep before /tmp/stream

  cp $config /tmp/daemon.toml
  printf '[callers.mallory]\nuser = "mallory"\nprofiles = ["offline"]\n' >>$config
  reload ok
  mallory ls

  echo 'no_such_key = 1' >>$config
  expect 1 paddock check $config
  reload failed
  eventually journal_has "daemon\.toml:$(wc -l <$config)"
  mallory ls

  cp /tmp/daemon.toml $config
  reload ok
  expect 125 mallory ls

  alice exec hers -- touch go
  wait $stream
  same "$(xargs </tmp/stream)" 'before after'
  same "$(main_pid paddock)" "$daemon"
}

test_doctor_examines_the_service() {
  expect 0 alice doctor
  never_said MISSING
}
