#compdef paddock

_paddock_sandboxes() {
  local -a names=($(paddock ls --json 2>/dev/null | sed -nE 's/.*"name": ?"([^"]*)".*/\1/p'))
  _describe sandbox names
}

local -a subcommands=(
  'run:run a command in a new sandbox'
  'resume:start a sandbox again'
  'exec:run a command in a running jail'
  'attach:join a running sandbox'
  'stop:end a jail, and keep its sandbox'
  'rm:delete a sandbox, its home folder and its history'
  'allow:add an allow rule to a sandbox'
  'rotate:read secrets again from their sources'
  'revoke:stop sending a credential'
  'publish:publish a port of a running jail'
  'ls:list the sandboxes'
  'log:show a timeline'
  'history:show conversations'
  'forget:delete a history, and keep its sandbox'
  'budget:show or change what a sandbox may spend'
  'usage:sum tokens and cost'
  'explain:say what the proxy would do with a request'
  'draft:print a profile for what a sandbox used'
  'approvals:show what waits for a person'
  'approve:let what waits go ahead'
  'deny:refuse what waits'
  'freeze:hold a jail still'
  'thaw:let a frozen jail go on'
  'audit:check the timelines'
  'ui:serve the dashboard'
  'mcp:give an MCP client tools inside a sandbox'
  'cp:copy files into or out of a running jail'
  'checkpoints:list the checkpoints of a sandbox'
  'diff:show what has changed in its files'
  'undo:take the files of a stopped sandbox back'
  'apply:bring the changes of a copy into the project'
  'fork:make a new sandbox from a moment of another'
  'replay:run an agent again on its recorded model replies'
  'export:write a whole sandbox to a file or to S3'
  'import:make a sandbox from an export'
  'snapshot:manage prepared bases'
  'trigger:try a webhook or a schedule'
  'check:check a profile or a daemon configuration'
  'trust:use the paddock.toml of this project'
  'doctor:report each layer of a real jail'
  'daemon:run the daemon in the foreground'
  'launcher:start jails for the service'
)
local help='(- *)--help[print help]' json='--json[print JSON]'
local sandbox=':sandbox:_paddock_sandboxes'
local -a specs starting=(
  '*--allow[allow a host]:rule: '
  '*--publish[publish a port on the loopback of the host]:port: '
  '(-d --detach)'{-d,--detach}'[run in the background]'
  '(-q --quiet)'{-q,--quiet}'[print no summary]'
)

if (( CURRENT == 2 )); then
  _arguments $help '(- *)--version[print the version]' ':command:{_describe command subcommands}'
  return
fi

# What follows "--" is the agent's command.
local dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

shift words
(( CURRENT-- ))
case $words[1] in
  run) specs=($starting
    '*'{-p,--profile}'[add a profile]:profile:_files -g "*.toml"'
    '(-n --name)'{-n,--name}'[name the sandbox]:name: '
    '--project[the folder that the agent may write]:folder:_directories'
    '--broad[accept the home folder or / as the project]'
    '--git[clone a repository as the workspace]:URL: '
    '*--env-file[show the jail this file with placeholders]:file:_files'
    '*--forward[forward a port of the host into the jail]:port: '
    '--rm[delete the sandbox afterwards]') ;;
  resume) specs=($starting $sandbox) ;;
  exec | attach | draft) specs=($sandbox) ;;
  stop) specs=("*$sandbox" '--grace[time between SIGTERM and SIGKILL]:duration: '
    '(-f --force)'{-f,--force}'[send SIGKILL at once]') ;;
  rm) specs=("*$sandbox" '(-f --force)'{-f,--force}'[kill its jail first]') ;;
  allow) specs=($sandbox ':rule: ') ;;
  rotate | revoke) specs=($sandbox '*:credential: ') ;;
  publish) specs=($sandbox ':port: ') ;;
  ls | doctor) specs=($json) ;;
  log) specs=($sandbox $json '(-f --follow)'{-f,--follow}'[go on until the jail ends]') ;;
  history) specs=($sandbox $json '--full[do not shorten long messages]'
    '--request[print one request as it was sent]:turn: '
    '--thread[show only this thread]:thread: ' '--markdown[print Markdown]'
    '--search[find messages with these words]:words: ') ;;
  forget) specs=("*$sandbox") ;;
  budget) specs=($sandbox $json '--max-turns[allow this many turns]:turns: '
    '--max-tokens[allow this many tokens]:tokens: ' '--max-cost[allow this cost]:US dollars: ') ;;
  usage) specs=($sandbox $json '--by[what a row stands for]:subject:(day model sandbox)'
    '--since[go back only this far]:duration: ') ;;
  explain) specs=($json '*--allow[allow a host]:rule: ' '*:request: '
    '*'{-p,--profile}'[add a profile]:profile:_files -g "*.toml"'
    '(-n --name)'{-n,--name}'[start from the profile of this sandbox]'$sandbox) ;;
  approvals) specs=($sandbox
    '--json[print JSON]'
    '--remembered[list the answers that still count]'
    '--forget[drop a remembered answer]:id: ') ;;
  approve) specs=('--sandbox[also its repeats in this sandbox]'
    '--always[also its repeats in any sandbox]') ;;
  deny) specs=('--sandbox[also its repeats in this sandbox]'
    '--always[also its repeats in any sandbox]'
    '--reason[tell the agent why]:text: ') ;;
  freeze) specs=($sandbox) ;;
  thaw) specs=($sandbox) ;;
  audit) specs=(':action:(verify head key)'
    '--json[print JSON]'
    '--head[also hold them to this signed head]:file:_files'
    '--key[the public key that signed the heads]:file:_files'
    '--database[check this file, without a daemon]:file:_files') ;;
  ui) specs=('--listen[where, if not on loopback]:address port: '
    '--host[also answer under this name]:name: '
    '--certificate[serve TLS with this certificate]:file:_files'
    '--key[the key of the certificate]:file:_files'
    '--no-open[only print the link]') ;;
  mcp) specs=($sandbox
    '--profile[add a profile to a new sandbox]:file:_files'
    '--allow[allow a host]:rule: '
    '--project[the folder that a new sandbox may write]:folder:_files'
    '--rm[delete a new sandbox afterwards]') ;;
  cp) specs=() ;;
  checkpoints) specs=($sandbox
    '--json[print JSON]') ;;
  diff) specs=($sandbox
    '--json[print JSON]'
    '--from[a turn or a checkpoint, if not the first]:point: '
    '--to[a turn or a checkpoint, if not now]:point: '
    '--stat[print a summary, and no patch]') ;;
  undo) specs=($sandbox
    '--to[a turn or a checkpoint, if not the start of its last run]:point: '
    '--force[also overwrite what you have edited since]'
    '--dry-run[only say what would change]') ;;
  apply) specs=($sandbox
    '--project[the folder to change]:folder:_files'
    '--force[also overwrite what you have edited since]'
    '--dry-run[only say what would change]') ;;
  fork) specs=($sandbox
    '--at[the turn, if not now]:turn: ') ;;
  replay) specs=($sandbox
    '--json[print JSON]'
    '--run[which of its runs]:run: '
    '--keep[keep the sandbox of the replay]') ;;
  export) specs=($sandbox) ;;
  import) specs=('--name[name the sandbox]:name: '
    '--profile[add a profile]:file:_files') ;;
  snapshot) specs=(':action:(build ls rm)') ;;
  trigger) specs=(':action:(test)' ':name: ' ':payload:_files') ;;
  check) specs=('*:file:_files -g "*.toml"') ;;
  trust) specs=('--project[the project]:folder:_directories' '--revoke[stop using it]') ;;
  daemon) specs=('--config[its configuration]:file:_files -g "*.toml"') ;;
  launcher) specs=('--listen[the socket to create]:socket:_files'
    '--user[the user of the daemon]:user:_users') ;;
esac
_arguments $help $specs
