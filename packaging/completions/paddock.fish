# Completion for paddock(1).

# Whether the cursor is among the arguments of one of these commands, before any "--".
function __paddock_in
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv; and not contains -- -- $words
end

# What follows "--" is the agent's command.
function __paddock_agent
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

function __paddock_sandboxes
    paddock ls --json 2>/dev/null | sed -nE 's/.*"name": ?"([^"]*)".*/\1/p'
end

function __paddock_command
    complete -c paddock -n __fish_use_subcommand -a $argv[1] -d $argv[2]
end

function __paddock_for
    complete -c paddock -n "__paddock_in $argv[1]" $argv[2..]
end

complete -c paddock -f -a '(__paddock_agent)'
complete -c paddock -s h -l help -d 'Print help'
complete -c paddock -n __fish_use_subcommand -l version -d 'Print the version'

__paddock_command run 'Run a command in a new sandbox'
__paddock_command resume 'Start a sandbox again'
__paddock_command exec 'Run a command in a running jail'
__paddock_command attach 'Join a running sandbox'
__paddock_command stop 'End a jail, and keep its sandbox'
__paddock_command rm 'Delete a sandbox, its home folder and its history'
__paddock_command allow 'Add an allow rule to a sandbox'
__paddock_command rotate 'Read secrets again from their sources'
__paddock_command revoke 'Stop sending a credential'
__paddock_command publish 'Publish a port of a running jail'
__paddock_command ls 'List the sandboxes'
__paddock_command log 'Show a timeline'
__paddock_command history 'Show conversations'
__paddock_command forget 'Delete a history, and keep its sandbox'
__paddock_command budget 'Show or change what a sandbox may spend'
__paddock_command usage 'Sum tokens and cost'
__paddock_command explain 'Say what the proxy would do with a request'
__paddock_command draft 'Print a profile for what a sandbox used'
__paddock_command approvals 'Show what waits for a person'
__paddock_command approve 'Let what waits go ahead'
__paddock_command deny 'Refuse what waits'
__paddock_command freeze 'Hold a jail still'
__paddock_command thaw 'Let a frozen jail go on'
__paddock_command audit 'Check the timelines'
__paddock_command ui 'Serve the dashboard'
__paddock_command mcp 'Give an MCP client tools inside a sandbox'
__paddock_command cp 'Copy files into or out of a running jail'
__paddock_command checkpoints 'List the checkpoints of a sandbox'
__paddock_command diff 'Show what has changed in its files'
__paddock_command undo 'Take the files of a stopped sandbox back'
__paddock_command apply 'Bring the changes of a copy into the project'
__paddock_command fork 'Make a new sandbox from a moment of another'
__paddock_command replay 'Run an agent again on its recorded model replies'
__paddock_command export 'Write a whole sandbox to a file or to S3'
__paddock_command import 'Make a sandbox from an export'
__paddock_command snapshot 'Manage prepared bases'
__paddock_command trigger 'Try a webhook or a schedule'
__paddock_command check 'Check a profile or a daemon configuration'
__paddock_command trust "Use this project's paddock.toml"
__paddock_command doctor 'Report each layer of a real jail'
__paddock_command daemon 'Run the daemon in the foreground'
__paddock_command launcher 'Start jails for the service'

__paddock_for 'resume exec attach stop rm allow publish log history' -a '(__paddock_sandboxes)'
__paddock_for 'rotate revoke draft forget budget usage' -a '(__paddock_sandboxes)'
__paddock_for check -F
__paddock_for 'run explain' -s p -l profile -rF -d 'Add a profile'
__paddock_for run -s n -l name -x -d 'Name the sandbox'
__paddock_for explain -s n -l name -xa '(__paddock_sandboxes)' -d "Use this sandbox's profile"
__paddock_for 'run trust' -l project -xa '(__fish_complete_directories)' -d 'The project'
__paddock_for run -l broad -d 'Accept the home folder or / as the project'
__paddock_for run -l git -x -d 'Clone a repository as the workspace'
__paddock_for run -l forward -x -d 'Forward a port of the host into the jail'
__paddock_for run -l rm -d 'Delete the sandbox afterwards'
__paddock_for 'run resume explain' -l allow -x -d 'Allow a host'
__paddock_for 'run resume' -l publish -x -d "Publish a port on the host's loopback"
__paddock_for run -l env-file -rF -d 'Show the jail this file with placeholders'
__paddock_for 'run resume' -s d -l detach -d 'Run in the background'
__paddock_for 'run resume' -s q -l quiet -d 'Print no summary'
__paddock_for stop -l grace -x -d 'Time between SIGTERM and SIGKILL'
__paddock_for 'stop rm' -s f -l force -d 'Kill the jail at once'
__paddock_for 'ls log history doctor explain budget usage' -l json -d 'Print JSON'
__paddock_for log -s f -l follow -d 'Go on until the jail ends'
__paddock_for history -l full -d 'Do not shorten long messages'
__paddock_for history -l request -x -d 'Print one request as it was sent'
__paddock_for history -l thread -x -d 'Show only this thread'
__paddock_for history -l markdown -d 'Print Markdown'
__paddock_for history -l search -x -d 'Find messages with these words'
__paddock_for budget -l max-turns -x -d 'Allow this many turns'
__paddock_for budget -l max-tokens -x -d 'Allow this many tokens'
__paddock_for budget -l max-cost -x -d 'Allow this cost in US dollars'
__paddock_for usage -l by -xa 'day model sandbox' -d 'What a row stands for'
__paddock_for usage -l since -x -d 'Go back only this far'
__paddock_for trust -l revoke -d 'Stop using it'
__paddock_for daemon -l config -rF -d 'Its configuration'
__paddock_for launcher -l listen -rF -d 'The socket to create'
__paddock_for launcher -l user -xa '(__fish_complete_users)' -d "The daemon's user"
__paddock_for approvals -a '(__paddock_sandboxes)'
__paddock_for approvals -l json -d 'Print JSON'
__paddock_for approvals -l remembered -d 'List the answers that still count'
__paddock_for approvals -l forget -x -d 'Drop a remembered answer'
__paddock_for approve -l sandbox -d 'Also its repeats in this sandbox'
__paddock_for approve -l always -d 'Also its repeats in any sandbox'
__paddock_for deny -l sandbox -d 'Also its repeats in this sandbox'
__paddock_for deny -l always -d 'Also its repeats in any sandbox'
__paddock_for deny -l reason -x -d 'Tell the agent why'
__paddock_for freeze -a '(__paddock_sandboxes)'
__paddock_for thaw -a '(__paddock_sandboxes)'
__paddock_for audit -a 'verify head key'
__paddock_for audit -l json -d 'Print JSON'
__paddock_for audit -l head -rF -d 'Also hold them to this signed head'
__paddock_for audit -l key -rF -d 'The public key that signed the heads'
__paddock_for audit -l database -rF -d 'Check this file, without a daemon'
__paddock_for ui -l listen -x -d 'Where, if not on loopback'
__paddock_for ui -l host -x -d 'Also answer under this name'
__paddock_for ui -l certificate -rF -d 'Serve TLS with this certificate'
__paddock_for ui -l key -rF -d 'The key of the certificate'
__paddock_for ui -l no-open -d 'Only print the link'
__paddock_for mcp -a '(__paddock_sandboxes)'
__paddock_for mcp -l profile -rF -d 'Add a profile to a new sandbox'
__paddock_for mcp -l allow -x -d 'Allow a host'
__paddock_for mcp -l project -rF -d 'The folder that a new sandbox may write'
__paddock_for mcp -l rm -d 'Delete a new sandbox afterwards'
__paddock_for checkpoints -a '(__paddock_sandboxes)'
__paddock_for checkpoints -l json -d 'Print JSON'
__paddock_for diff -a '(__paddock_sandboxes)'
__paddock_for diff -l json -d 'Print JSON'
__paddock_for diff -l from -x -d 'A turn or a checkpoint, if not the first'
__paddock_for diff -l to -x -d 'A turn or a checkpoint, if not now'
__paddock_for diff -l stat -d 'Print a summary, and no patch'
__paddock_for undo -a '(__paddock_sandboxes)'
__paddock_for undo -l to -x -d 'A turn or a checkpoint, if not the start of its last run'
__paddock_for undo -l force -d 'Also overwrite what you have edited since'
__paddock_for undo -l dry-run -d 'Only say what would change'
__paddock_for apply -a '(__paddock_sandboxes)'
__paddock_for apply -l project -rF -d 'The folder to change'
__paddock_for apply -l force -d 'Also overwrite what you have edited since'
__paddock_for apply -l dry-run -d 'Only say what would change'
__paddock_for fork -a '(__paddock_sandboxes)'
__paddock_for fork -l at -x -d 'The turn, if not now'
__paddock_for replay -a '(__paddock_sandboxes)'
__paddock_for replay -l json -d 'Print JSON'
__paddock_for replay -l keep -d 'Keep the sandbox of the replay'
__paddock_for replay -l run -x -d 'Which of its runs'
__paddock_for export -a '(__paddock_sandboxes)'
__paddock_for import -l name -x -d 'Name the sandbox'
__paddock_for import -l profile -rF -d 'Add a profile'
__paddock_for snapshot -a 'build ls rm'
__paddock_for trigger -F -a test
