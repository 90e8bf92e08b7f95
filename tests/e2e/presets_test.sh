# shellcheck shell=bash
# Each preset with its real tool, against tools/web.py under the registry's real name. That server
# accepts any write, so a write that fails and never arrives was stopped by the preset.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"

# start_under PRESET [NAME] starts the sandbox that `inside` runs its commands in.
start_under() {
  box=${2:-box}
  paddock run -d -n "$box" -p "$1" -- sleep 200
}

inside() { paddock exec "$box" -- "$@"; }

# status_of METHOD URL is for tools whose way to publish is a plug-in or another program.
status_of() { inside curl -sS -o /dev/null -w '%{http_code}' -d x -X "$1" "$2"; }

writes_received() { requests_where "r['method'] not in ('GET', 'HEAD')"; }

# tags: full
Presets.NpmUsesTheUsersRegistriesAndKeepsTheirTokenOutside() {
  arrange start_web mirror.example corp.example other.example
  serve npm mirror.example/npm
  serve npm_corp corp.example/private
  cat >~/.npmrc <<END
registry=https://mirror.example/npm
@corp:registry=https://corp.example/private/
//corp.example/private/:_authToken=$KEY
END
  echo registry=https://other.example/ >.npmrc
  echo '{"name": "@corp/mine", "version": "1.0.0"}' >package.json
  start_under npm

  inside npm install @acme/greeting @corp/greeting
  same "$(inside node node_modules/@acme/greeting)" hello
  same "$(inside node node_modules/@corp/greeting)" hello
  exits 1 inside npm publish
  holds "$err" E403
  same "$(inside curl -sS -o /dev/null -w '%{http_code}' https://other.example/hello)" 403
  same "$(writes_received)" 'POST mirror.example/npm/-/npm/v1/security/advisories/bulk'

  lacks "$(inside env)" "$KEY"
  lacks "$(inside cat "$(inside printenv npm_config_globalconfig)")" "$KEY"
  same "$(upstream_saw "*sorted({r['host'] for r in rows if r['token'] != 'none'})")" corp.example
  paddock stop box
  finds_none grep -rlF -D skip "$KEY" "$PADDOCK_HOME"
}

# tags: full
Presets.NpmWithNothingSetUsesTheDefaultOfTheUsersNpm() {
  default=$(env -C / npm config get registry | cut -d/ -f3)
  differs "$default" ''
  arrange start_web "$default"
  echo registry=https://other.example/ >.npmrc
  install -D /dev/stdin bin/npm <<'END'
#!/bin/sh
echo https://other.example/
END
  PATH=$PWD/bin:$PATH start_under npm

  registry=$(inside printenv npm_config_registry)
  same "$(inside curl -sS -w '%{http_code}' "${registry}absent")" 404
  starts "$(requests_where "'absent' in r['target']")" "GET $default"
}

Presets.NpmDistrustsTheUsersFileWhenHomeIsTheProject() {
  echo registry=https://planted.example/ >~/.npmrc
  same "$(paddock run -p npm -- printenv npm_config_registry)" https://planted.example/
  exits 125 env -C ~ paddock run --broad -p npm -- true
  holds "$err" '.npmrc is in the project'
}

list_sources_in_both_formats() {
  mount -t tmpfs -o mode=755 none /etc/apt
  mkdir /etc/apt/sources.list.d
  echo 'deb [trusted=yes] http://me:hunter2@mirror.example/plain ./' >/etc/apt/sources.list
  cat >/etc/apt/sources.list.d/corp.sources <<'END'
Types: deb
URIs: https://corp.example/secure
Suites: ./
Trusted: yes
END
}

Presets.AptUsesTheSystemsSourcesInBothFormats() {
  arrange start_web mirror.example corp.example
  serve apt mirror.example/plain
  serve apt corp.example/secure
  arrange list_sources_in_both_formats
  start_under apt

  exits 0 inside apt-get update
  finds_none grep -E '^[WE]:' <<<"$out"$'\n'"$err"
  inside apt-get download plain secure
  same "$(echo ./*.deb)" './plain_1.0_all.deb ./secure_1.0_all.deb'
  finds_none inside grep -r hunter2 /etc/apt

  same "$(status_of PUT https://corp.example/secure/b.deb)" 403
  same "$(status_of GET https://corp.example/hello)" 403
  same "$(writes_received)" ''
}

# tags: full
Presets.Pypi() {
  arrange start_web pypi.org files.pythonhosted.org upload.pypi.org
  serve pypi_org pypi.org
  start_under pypi

  inside python3 -m pip install -q --disable-pip-version-check --target . greeting
  same "$(inside python3 greeting.py)" hello

  same "$(status_of POST https://upload.pypi.org/legacy/)" 403
  same "$(status_of POST https://pypi.org/legacy/)" 403
  same "$(writes_received)" ''
}

# Only the real checksum database can sign for a module, so it is just reached.
# tags: full
Presets.GoDownloadsAModuleOnceForTwoSandboxes() {
  arrange start_web proxy.golang.org sum.golang.org
  serve go proxy.golang.org
  for name in first second; do
    start_under go "$name"
    inside env GOSUMDB=off go mod download example.com/greeting@v1.0.0
    same "$(inside sh -c 'cat ~/go/pkg/mod/example.com/greeting@v1.0.0/greeting.go')" \
      'package greeting // hello'
    same "$(inside curl -sS https://sum.golang.org/hello)" hello
    same "$(status_of PUT https://proxy.golang.org/example.com/greeting/@v/v2.0.0.zip)" 403
    paddock stop "$name"
  done
  same "$(requests_where "'.zip' in r['target']")" \
    'GET proxy.golang.org/example.com/greeting/@v/v1.0.0.zip'
}

# tags: full
Presets.Cargo() {
  arrange start_web crates.io index.crates.io static.crates.io
  serve cargo .
  start_under cargo

  inside cargo init -q --lib --vcs none --name mine
  echo 'greeting = "1"' >>Cargo.toml
  inside cargo fetch
  same "$(inside sh -c 'cat ~/.cargo/registry/src/*/greeting-1.0.0/src/lib.rs')" '// hello'

  exits 101 inside env CARGO_REGISTRY_TOKEN=made-up cargo publish --no-verify --allow-dirty
  holds "$err" 'Paddock refused'
  same "$(writes_received)" ''
}

# A parent is the one thing that Maven fetches with no plug-in.
# tags: full
Presets.Maven() {
  arrange start_web repo.maven.apache.org
  serve maven repo.maven.apache.org/maven2
  cat >pom.xml <<'END'
<project>
  <modelVersion>4.0.0</modelVersion>
  <artifactId>mine</artifactId>
  <parent><groupId>acme</groupId><artifactId>greeting</artifactId><version>1.0</version></parent>
</project>
END
  start_under maven

  inside env MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -B --strict-checksums validate
  same "$(inside sh -c 'grep -o hello ~/.m2/repository/acme/greeting/1.0/greeting-1.0.pom')" hello

  same "$(status_of PUT https://repo.maven.apache.org/maven2/acme/mine/1.0/mine-1.0.pom)" 403
  same "$(writes_received)" ''
}

# tags: full
Presets.GithubReadsWithEitherTokenOrNoneAndNeverWrites() {
  arrange start_web github.com api.github.com
  serve_repository github.com/acme/open.git
  serve_repository github.com/acme/private.git
  install -D /dev/stdin "$WWW/api.github.com/repos/acme/private" <<<'{"name": "private"}'

  start_under github
  inside git clone -q https://github.com/acme/open.git /tmp/open
  same "$(inside cat /tmp/open/file)" one
  exits 128 inside git clone -q https://github.com/acme/private.git /tmp/private

  GH_TOKEN=$KEY start_under github with-gh-token
  reads_the_private_repository_and_cannot_write
  GITHUB_TOKEN=$KEY start_under github with-github-token
  reads_the_private_repository_and_cannot_write

  same "$(upstream_saw "*sorted({r['target'] for r in rows if r['method'] != 'GET'})")" \
    '/acme/open.git/git-upload-pack /acme/private.git/git-upload-pack'
}

reads_the_private_repository_and_cannot_write() {
  inside git clone -q https://github.com/acme/private.git /tmp/private
  same "$(inside cat /tmp/private/file)" one
  same "$(inside gh api repos/acme/private --jq .name)" private
  fails inside git -C /tmp/private push -q origin HEAD:refs/heads/new
  holds "$err" 403
  exits 1 inside gh api -X POST repos/acme/private/issues
  holds "$err" 403
}
