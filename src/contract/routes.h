#pragma once

#include "contract/messages/approvals.h"
#include "contract/messages/audit.h"
#include "contract/messages/changes.h"
#include "contract/messages/commands.h"
#include "contract/messages/copies.h"
#include "contract/messages/disk.h"
#include "contract/messages/files.h"
#include "contract/messages/ports.h"
#include "contract/messages/reading.h"
#include "contract/messages/snapshots.h"
#include "contract/messages/timeline.h"
#include "contract/messages/triggers.h"
#include "contract/route.h"

// The control API. Dispatch, scopes, the clients' calls and docs/openapi.json all come from here.
// Routes and members are added, and never removed or changed.

namespace paddock::contract::routes {

inline constexpr std::string_view command_output =
    "application/vnd.paddock.frames text/event-stream";

inline constexpr Route<Nothing, DaemonStatus> get_status{{.method = "GET",
                                                          .path = "/v1/status",
                                                          .id = "getStatus",
                                                          .summary = "The daemon",
                                                          .scopes = "read run approve",
                                                          .minds_reach = true}};

inline constexpr Route<Nothing, ForeignObject> get_contract{{.method = "GET",
                                                             .path = "/v1/openapi.json",
                                                             .id = "getContract",
                                                             .summary = "This document",
                                                             .scopes = "read run approve",
                                                             .minds_reach = true}};

// A profile that is posted to a personal daemon can name the host's files and programs.
inline constexpr Route<Creation, SandboxWithProfile> create_sandbox{
    {.method = "POST",
     .path = "/v1/sandboxes",
     .id = "createSandbox",
     .summary = "Create a sandbox, and start it if asked",
     .scopes = "run",
     .minds_reach = true,
     .status = 201,
     .description = "On a personal daemon it needs `admin`, but for a sandbox without a project "
                    "whose profile is the default one or one of `[profiles]`."}};

inline constexpr Route<SandboxQuery, Sandboxes> list_sandboxes{{.method = "GET",
                                                                .path = "/v1/sandboxes",
                                                                .id = "listSandboxes",
                                                                .summary = "The caller's sandboxes",
                                                                .scopes = "read run",
                                                                .minds_reach = true}};

inline constexpr Route<Nothing, SandboxWithProfile> get_sandbox{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}",
     .id = "getSandbox",
     .summary = "A sandbox, with its profile",
     .scopes = "read run",
     .for_operators = true}};

inline constexpr Route<Removal, Nothing> remove_sandbox{
    {.method = "DELETE",
     .path = "/v1/sandboxes/{sandbox}",
     .id = "removeSandbox",
     .summary = "Remove a sandbox and its history",
     .scopes = "run",
     .for_operators = true,
     .description = "On a personal daemon it needs `admin`, unless `run` could have created it."}};

inline constexpr Route<Lifetime, Sandbox> set_deadline{
    {.method = "PUT",
     .path = "/v1/sandboxes/{sandbox}/deadline",
     .id = "setDeadline",
     .summary = "Move or drop the sandbox's deadline",
     .scopes = "run",
     .description = "If the deadline removes the sandbox, this needs what `removeSandbox` needs."}};

inline constexpr Route<Start, Preview> preview_jail{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/preview",
     .id = "previewJail",
     .summary = "What a jail would see and reach if the sandbox were started so",
     .description = "Only on a personal daemon, and for a sandbox that is not running."}};

inline constexpr Route<Start, Started> start_sandbox{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/start",
     .id = "startSandbox",
     .summary = "Start a jail with its main command",
     .scopes = "run",
     .other_replies = command_output,
     .description = "On a personal daemon, `command`, a PATH, `publish` and `setup` need `admin`. "
                    "With `attach` the reply is that of `readOutput`."}};

inline constexpr Route<Exec, Command> exec{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/exec",
     .id = "exec",
     .summary = "Run a command in the running jail",
     .scopes = "run",
     .other_replies = command_output,
     .description = "With `attach` the reply is that of `readOutput`."}};

inline constexpr Route<Stop, Nothing> stop_sandbox{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/stop",
     .id = "stopSandbox",
     .summary = "Stop the jail, and reply once it has stopped",
     .scopes = "run",
     .for_operators = true}};

inline constexpr Route<Nothing, Nothing> freeze_sandbox{{.method = "POST",
                                                         .path = "/v1/sandboxes/{sandbox}/freeze",
                                                         .id = "freezeSandbox",
                                                         .summary = "Hold the jail still",
                                                         .scopes = "run approve",
                                                         .for_operators = true}};

inline constexpr Route<Nothing, Nothing> thaw_sandbox{{.method = "POST",
                                                       .path = "/v1/sandboxes/{sandbox}/thaw",
                                                       .id = "thawSandbox",
                                                       .summary = "Let a frozen jail go on",
                                                       .scopes = "approve",
                                                       .for_operators = true}};

inline constexpr Route<AllowRules, Notices> allow{{.method = "POST",
                                                   .path = "/v1/sandboxes/{sandbox}/allow",
                                                   .id = "allow",
                                                   .summary = "Add allow rules"}};

inline constexpr Route<Deciding, Nothing> hold_unlisted{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/unlisted",
     .id = "holdUnlisted",
     .summary = "Hold or release the attempts that wait for a rule at a terminal"}};

inline constexpr Route<Publication, Nothing> publish{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/publish",
     .id = "publish",
     .summary = "Publish a port of the running jail"}};

inline constexpr Route<PortSharing, SharedPort> share_port{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/ports",
     .id = "sharePort",
     .summary = "Get a token and a browser's link for one port, through the proxy of `[ports]`",
     .scopes = "run"}};

inline constexpr Route<Secrets, Nothing> resend_secrets{
    {.method = "PUT",
     .path = "/v1/sandboxes/{sandbox}/secrets",
     .id = "resendSecrets",
     .summary = "Fill in the secrets that a restart of the daemon lost",
     .scopes = "run"}};

inline constexpr Route<Rotation, Notices> rotate_credentials{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/rotate",
     .id = "rotateCredentials",
     .summary = "Read credentials afresh"}};

inline constexpr Route<Revocation, Nothing> revoke_credentials{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/revoke",
     .id = "revokeCredentials",
     .summary = "Stop credentials being sent",
     .for_operators = true}};

inline constexpr Route<CommandQuery, Commands> list_commands{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/processes",
     .id = "listCommands",
     .summary = "Running and ended commands, oldest first, 200 at a time",
     .scopes = "read run"}};

inline constexpr Route<Nothing, Command> get_command{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}",
     .id = "getCommand",
     .summary = "A command, with its output so far",
     .scopes = "read run"}};

inline constexpr Route<CommandWait, Command> wait_for_command{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/wait",
     .id = "waitForCommand",
     .summary = "The same, once it has ended",
     .scopes = "read run"}};

inline constexpr Route<OutputQuery, Nothing> read_output{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/output",
     .id = "readOutput",
     .summary = "A command's recent and new output",
     .scopes = "read run",
     .other_replies = command_output,
     .description =
         "The output is frames: a kind byte, a big-endian 32-bit length and the data. "
         "Kinds: 1 stdout; 2 stderr; 3 a notice; 4 the last frame, JSON with `exit_code` "
         "and `reason`, and for the main command `duration_ms`, `turns`, `cost_usd` (or, "
         "if a model has no price, `known_cost_usd` and `unpriced`), "
         "`refused`, `runnables` and, if its last state was not synced, `unsynced`; "
         "5 suspended at its terminal; 6 JSON with `sandbox`, "
         "`approvals` (each `id` and `summary`), `frozen`, `unlisted` (hosts) and "
         "`listening` (ports), whenever what waits for a person changes. "
         "With `Accept: text/event-stream` they are the events `stdout` "
         "and `stderr` (`{\"base64\"}`), `notice` (`{\"text\"}`), `exit`, `suspended` and "
         "`attention`. Skip unknown kinds. The header `Paddock-Process` has the command's "
         "id, and `Paddock-Terminal` is 1 if it has a terminal."}};

inline constexpr Route<InputQuery, InputTaken> write_input{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/input",
     .id = "writeInput",
     .summary = "Write up to 1 MiB to stdin",
     .scopes = "run",
     .upload = "application/octet-stream"}};

inline constexpr Route<StreamChoice, Nothing> close_stream{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/close",
     .id = "closeStream",
     .summary = "End stdin, or break an output pipe",
     .scopes = "run"}};

inline constexpr Route<Signalling, Nothing> send_signal{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/signal",
     .id = "sendSignal",
     .summary = "Send a signal",
     .scopes = "run"}};

inline constexpr Route<Window, Nothing> resize_terminal{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/resize",
     .id = "resizeTerminal",
     .summary = "Resize the terminal",
     .scopes = "run"}};

inline constexpr Route<Nothing, Nothing> detach{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/processes/{process}/detach",
     .id = "detach",
     .summary = "Let the command outlive its connection",
     .scopes = "run"}};

// Whatever their method, the routes of files work through commands in the jail.
inline constexpr Route<FileToRead, Nothing> read_file{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/files",
     .id = "readFile",
     .summary = "Read a file",
     .scopes = "run",
     .other_replies = "application/octet-stream",
     .description = "A failure after the first byte cuts the connection."}};

inline constexpr Route<FileToWrite, Written> write_file{
    {.method = "PUT",
     .path = "/v1/sandboxes/{sandbox}/files",
     .id = "writeFile",
     .summary = "Create or replace a file, and its missing folders",
     .scopes = "run",
     .upload = "application/octet-stream",
     .description = "The old file stays until all of the new one has arrived."}};

inline constexpr Route<FileTree, Nothing> delete_file{
    {.method = "DELETE",
     .path = "/v1/sandboxes/{sandbox}/files",
     .id = "deleteFile",
     .summary = "Delete a file, a link or a folder",
     .scopes = "run"}};

inline constexpr Route<FolderToList, FolderListing> list_files{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/files/entries",
     .id = "listFiles",
     .summary = "List a folder",
     .scopes = "run",
     .description = "More than 50,000 entries are refused."}};

inline constexpr Route<JailPath, FileInfo> inspect_file{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/files/info",
     .id = "inspectFile",
     .summary = "Describe a file, a link or a folder",
     .scopes = "run"}};

inline constexpr Route<JailPath, FileInfo> make_folder{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/files/folders",
     .id = "makeFolder",
     .summary = "Make a folder, and its missing parents",
     .scopes = "run",
     .status = 201,
     .description = "A folder that is there already is a conflict."}};

inline constexpr Route<FileMove, FileInfo> move_file{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/files/move",
     .id = "moveFile",
     .summary = "Move a file, a link or a folder, and make its missing parents",
     .scopes = "run"}};

inline constexpr Route<FileTree, Nothing> watch_files{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/files/changes",
     .id = "watchFiles",
     .summary = "Follow the changes in a folder of the running jail",
     .scopes = "run",
     .other_replies = "text/event-stream",
     .description = "The event `ready` comes first. Each `change` has `path`, from the folder, and "
                    "`change`: create, write, remove, rename or chmod. `error` ends the stream."}};

inline constexpr Route<JailPath, Nothing> read_archive{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/files/archive",
     .id = "readArchive",
     .summary = "A folder's content as tar",
     .scopes = "run",
     .other_replies = "application/x-tar",
     .description =
         "The jail makes the archive, so unpack it with the care due to any untrusted one."}};

inline constexpr Route<JailPath, Written> write_archive{
    {.method = "PUT",
     .path = "/v1/sandboxes/{sandbox}/files/archive",
     .id = "writeArchive",
     .summary = "Unpack a plain tar archive into a folder",
     .scopes = "run",
     .upload = "application/x-tar",
     .description = "Nothing is unpacked until all of it has arrived and can be listed."}};

inline constexpr Route<Nothing, ForeignObject> call_mcp{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/mcp",
     .id = "callMcp",
     .summary = "One message to the MCP server, over Streamable HTTP",
     .scopes = "run",
     .empty_status = 202,
     .upload = "application/json",
     .other_replies = "text/event-stream",
     .description =
         "The body and the reply are JSON-RPC. A notification gets 202, and an error may "
         "be JSON-RPC's or this API's."}};

inline constexpr Route<Nothing, Failure> open_mcp_stream{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/mcp",
     .id = "openMcpStream",
     .summary = "The MCP server sends no messages of its own",
     .scopes = "run",
     .status = 405}};

inline constexpr Route<Nothing, Failure> end_mcp_session{
    {.method = "DELETE",
     .path = "/v1/sandboxes/{sandbox}/mcp",
     .id = "endMcpSession",
     .summary = "The MCP server keeps no sessions",
     .scopes = "run",
     .status = 405}};

inline constexpr Route<EventsQuery, EventPage<Event>> list_events{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/events",
     .id = "listEvents",
     .summary = "A sandbox's timeline",
     .scopes = "read",
     .for_operators = true,
     .header = "Last-Event-ID",
     .other_replies = "text/event-stream",
     .description =
         "With `Accept: text/event-stream` the reply follows new events: each has its `id`"
         " as the SSE id and its JSON as data. A comment comes after 15 s of silence. It "
         "ends when the sandbox is removed."}};

inline constexpr Route<EventsQuery, EventPage<FeedEvent>> list_all_events{
    {.method = "GET",
     .path = "/v1/events",
     .id = "listAllEvents",
     .summary = "The timelines of all the caller's sandboxes",
     .scopes = "read",
     .minds_reach = true,
     .header = "Last-Event-ID",
     .other_replies = "text/event-stream",
     .description = "With `Accept: text/event-stream` the reply follows new events: each has its "
                    "`position` as the SSE id and its JSON as data. A comment comes after 15 s of "
                    "silence."}};

inline constexpr Route<ApprovalsQuery, Approvals> list_approvals{
    {.method = "GET",
     .path = "/v1/approvals",
     .id = "listApprovals",
     .summary = "What waits for a person",
     .scopes = "read approve",
     .minds_reach = true}};

inline constexpr Route<Answer, Answered> approve{{.method = "POST",
                                                  .path = "/v1/approvals/{id}/approve",
                                                  .id = "approve",
                                                  .summary = "Grant an approval",
                                                  .scopes = "approve",
                                                  .minds_reach = true}};

inline constexpr Route<Answer, Answered> deny{{.method = "POST",
                                               .path = "/v1/approvals/{id}/deny",
                                               .id = "deny",
                                               .summary = "Deny an approval",
                                               .scopes = "approve",
                                               .minds_reach = true}};

inline constexpr Route<Nothing, RememberedAnswers> list_answers{
    {.method = "GET",
     .path = "/v1/answers",
     .id = "listAnswers",
     .summary = "The answers that are remembered",
     .scopes = "read approve",
     .minds_reach = true}};

inline constexpr Route<Nothing, Nothing> forget_answer{{.method = "DELETE",
                                                        .path = "/v1/answers/{id}",
                                                        .id = "forgetAnswer",
                                                        .summary = "Forget an answer",
                                                        .scopes = "approve",
                                                        .minds_reach = true}};

inline constexpr Route<TurnsQuery, Turns> list_turns{{.method = "GET",
                                                      .path = "/v1/sandboxes/{sandbox}/turns",
                                                      .id = "listTurns",
                                                      .summary = "A page of turns",
                                                      .scopes = "read"}};

inline constexpr Route<Nothing, Forgotten> forget_turns{
    {.method = "DELETE",
     .path = "/v1/sandboxes/{sandbox}/turns",
     .id = "forgetTurns",
     .summary = "Delete a stopped sandbox's conversations"}};

inline constexpr Route<Nothing, ForeignObject> get_turn_request{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/turns/{turn}/request",
     .id = "getTurnRequest",
     .summary = "The request as it was sent",
     .scopes = "read"}};

inline constexpr Route<Nothing, Threads> list_threads{{.method = "GET",
                                                       .path = "/v1/sandboxes/{sandbox}/threads",
                                                       .id = "listThreads",
                                                       .summary = "A sandbox's threads",
                                                       .scopes = "read"}};

inline constexpr Route<Search, Matches> search_sandbox{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/search",
     .id = "searchSandbox",
     .summary = "Search one sandbox's conversations",
     .scopes = "read"}};

inline constexpr Route<Search, Matches> search{{.method = "GET",
                                                .path = "/v1/search",
                                                .id = "search",
                                                .summary = "Search all conversations",
                                                .scopes = "read"}};

inline constexpr Route<UsageQuery, UsageReport> get_usage{{.method = "GET",
                                                           .path = "/v1/usage",
                                                           .id = "getUsage",
                                                           .summary = "Tokens and cost",
                                                           .scopes = "read"}};

inline constexpr Route<Nothing, Budget> get_budget{{.method = "GET",
                                                    .path = "/v1/sandboxes/{sandbox}/budget",
                                                    .id = "getBudget",
                                                    .summary = "What is spent, and the caps",
                                                    .scopes = "read"}};

inline constexpr Route<Caps, Budget> set_budget{{.method = "POST",
                                                 .path = "/v1/sandboxes/{sandbox}/budget",
                                                 .id = "setBudget",
                                                 .summary = "Change the caps"}};

inline constexpr Route<PriceQuery, PriceTable> get_prices{{.method = "GET",
                                                           .path = "/v1/prices",
                                                           .id = "getPrices",
                                                           .summary = "Today's prices of models",
                                                           .scopes = "read",
                                                           .minds_reach = true}};

inline constexpr Route<CatalogueSource, ImportedPrices> import_prices{
    {.method = "POST",
     .path = "/v1/prices",
     .id = "importPrices",
     .summary = "Take prices from a catalogue in the format of models.dev",
     .upload = "application/octet-stream",
     .description =
         "The body is the catalogue, unless `url` names it. Only on a personal daemon."}};

inline constexpr Route<Nothing, Nothing> reset_prices{
    {.method = "DELETE",
     .path = "/v1/prices",
     .id = "resetPrices",
     .summary = "Go back to the shipped prices",
     .description = "Only on a personal daemon."}};

inline constexpr Route<Nothing, AuditKey> get_audit_key{
    {.method = "GET",
     .path = "/v1/audit/key",
     .id = "getAuditKey",
     .summary = "The public key that signs the heads of timelines",
     .scopes = "read",
     .minds_reach = true}};

inline constexpr Route<Nothing, SignedHeads> get_audit_heads{
    {.method = "GET",
     .path = "/v1/audit/head",
     .id = "getAuditHeads",
     .summary = "The signed head of each timeline",
     .scopes = "read"}};

inline constexpr Route<EventsQuery, EventPage<Event>> list_daemon_events{
    {.method = "GET",
     .path = "/v1/audit/events",
     .id = "listDaemonEvents",
     .summary = "The daemon's own timeline",
     .scopes = "read",
     .header = "Last-Event-ID",
     .other_replies = "text/event-stream",
     .description = "In a service, only for an operator. It is followed as `listEvents` is."}};

inline constexpr Route<Verification, AuditReport> verify_timelines{
    {.method = "POST",
     .path = "/v1/audit/verify",
     .id = "verifyTimelines",
     .summary = "Check the timelines for tampering",
     .scopes = "read"}};

inline constexpr Route<TimelineQuery, TimelinePage> browse_timeline{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/timeline",
     .id = "browseTimeline",
     .summary = "A filtered page of the timeline, with excerpts of its turns",
     .scopes = "read",
     .for_operators = true}};

inline constexpr Route<ReadingQuery, Reading> read_conversation{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/reading",
     .id = "readConversation",
     .summary = "A page of turns, prepared for a person to read",
     .scopes = "read"}};

inline constexpr Route<Since, Samples> get_resources{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/resources",
     .id = "getResources",
     .summary = "Recent samples of the running jail's use of resources",
     .scopes = "read"}};

inline constexpr Route<Nothing, Spending> get_spending{{.method = "GET",
                                                        .path = "/v1/sandboxes/{sandbox}/spending",
                                                        .id = "getSpending",
                                                        .summary = "Tokens and cost over time",
                                                        .scopes = "read"}};

inline constexpr Route<Nothing, Checkpoints> list_checkpoints{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/checkpoints",
     .id = "listCheckpoints",
     .summary = "List the checkpoints",
     .scopes = "read"}};

inline constexpr Route<Nothing, Checkpoint> take_checkpoint{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/checkpoints",
     .id = "takeCheckpoint",
     .summary = "Take a checkpoint now",
     .status = 201}};

inline constexpr Route<Fork, Forked> fork{{.method = "POST",
                                           .path = "/v1/sandboxes/{sandbox}/fork",
                                           .id = "fork",
                                           .summary = "Make a sandbox from a checkpoint",
                                           .status = 201}};

inline constexpr Route<Export, Exported> export_sandbox{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/export",
     .id = "exportSandbox",
     .summary = "Write a whole sandbox to an archive",
     .other_replies = "application/octet-stream"}};

inline constexpr Route<Nothing, SyncState> get_sync{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/sync",
     .id = "getSync",
     .summary = "Show how far the copy in S3 has got",
     .scopes = "read"}};

inline constexpr Route<Import, Sandbox> import_sandbox{
    {.method = "POST",
     .path = "/v1/imports",
     .id = "importSandbox",
     .summary = "Make a sandbox from an archive",
     .status = 201,
     .upload = "application/octet-stream",
     .request_is_first_line = true,
     .description =
         "The body is one line of JSON, with the fields of `createSandbox` but `copy` and "
         "`remove_on_exit`, and then the archive. If the line has `from`, an s3:// URL, no"
         " archive follows."}};

inline constexpr Route<Origin, Label> preview_import{
    {.method = "POST",
     .path = "/v1/imports/preview",
     .id = "previewImport",
     .summary = "Read an archive's label",
     .upload = "application/octet-stream",
     .request_is_first_line = true,
     .description =
         "The body is one line of JSON, which may have `from`, and otherwise is followed "
         "by the archive's first 3 MiB."}};

inline constexpr Route<ChangesQuery, Changes> list_changes{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/changes",
     .id = "listChanges",
     .summary = "The files that differ between two checkpoints",
     .scopes = "read"}};

inline constexpr Route<Span, Nothing> get_diff{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/diff",
     .id = "getDiff",
     .summary = "The changes between two checkpoints, as a patch for git apply",
     .scopes = "read",
     .other_replies = "application/octet-stream"}};

inline constexpr Route<Undo, Undone> undo{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/undo",
     .id = "undo",
     .summary = "Take back what the agent did to the files",
     .description = "A running sandbox needs `prompt` or `to`. With conflicts, nothing is changed "
                    "unless `force`, `keep` or `confirmed` settles them."}};

inline constexpr Route<DryRun, Offered> offer_changes{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/offer",
     .id = "offerChanges",
     .summary = "What a copy has to apply",
     .description = "Takes a checkpoint. A file that is like one of `known` holds no edit of the "
                    "user."}};

inline constexpr Route<Contents, Nothing> read_contents{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/contents",
     .id = "readContents",
     .summary = "Files of a checkpoint, one after another",
     .other_replies = "application/octet-stream"}};

inline constexpr Route<Applied, Applied> note_applied{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/applied",
     .id = "noteApplied",
     .summary = "Remember what a client has applied",
     .description = "The reply has all that was noted so far."}};

inline constexpr Route<KnownCommits, Nothing> read_commits{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/commits",
     .id = "readCommits",
     .summary = "The commits of a copy's HEAD",
     .other_replies = "application/octet-stream",
     .description = "The reply is a line of JSON with `head`, `other_branches` and `uncommitted` "
                    "(null if git cannot tell), and then a git pack. Both come from the agent's "
                    "files, so check them."}};

inline constexpr Route<Replay, Sandbox> create_replay{
    {.method = "POST",
     .path = "/v1/sandboxes/{sandbox}/replays",
     .id = "createReplay",
     .summary = "Make a sandbox that repeats a run when it is started",
     .status = 201}};

inline constexpr Route<Nothing, ReplayReport> get_replay{
    {.method = "GET",
     .path = "/v1/sandboxes/{sandbox}/replay",
     .id = "getReplay",
     .summary = "Where a replay has first diverged",
     .scopes = "read"}};

inline constexpr Route<DiskQuery, DiskUsage> get_disk_usage{
    {.method = "GET",
     .path = "/v1/disk",
     .id = "getDiskUsage",
     .summary = "What takes room on the disk; in a service, of the caller's own",
     .scopes = "read"}};

inline constexpr Route<Pruning, Pruned> prune{
    {.method = "POST",
     .path = "/v1/disk/prune",
     .id = "prune",
     .summary = "Delete stopped sandboxes, caches and stores by age or size",
     .description = "What is kept for projects that are gone goes in any case."}};

inline constexpr Route<Nothing, Snapshots> list_snapshots{{.method = "GET",
                                                           .path = "/v1/snapshots",
                                                           .id = "listSnapshots",
                                                           .summary = "List the snapshots",
                                                           .scopes = "read"}};

inline constexpr Route<Nothing, Snapshot> build_snapshot{
    {.method = "POST",
     .path = "/v1/snapshots/{snapshot}/build",
     .id = "buildSnapshot",
     .summary = "Build a snapshot, and reply when that is over"}};

inline constexpr Route<Nothing, Nothing> remove_snapshot{{.method = "DELETE",
                                                          .path = "/v1/snapshots/{snapshot}",
                                                          .id = "removeSnapshot",
                                                          .summary = "Delete a snapshot's build"}};

inline constexpr Route<TriggerTest, TriggerResult> test_trigger{
    {.method = "POST",
     .path = "/v1/triggers/{trigger}/test",
     .id = "testTrigger",
     .summary = "Run a webhook or a schedule, and reply with its result in place of delivering it",
     .upload = "application/octet-stream",
     .description = "The body is the payload."}};

inline constexpr Route<TriggerRunsQuery, TriggerRuns> list_trigger_runs{
    {.method = "GET",
     .path = "/v1/trigger-runs",
     .id = "listTriggerRuns",
     .summary = "List the runs of webhooks, schedules and Slack, the newest first",
     .scopes = "read"}};

inline constexpr Route<Nothing, TriggerRun> retry_trigger_run{
    {.method = "POST",
     .path = "/v1/trigger-runs/{run}/retry",
     .id = "retryTriggerRun",
     .summary = "Queue a failed run again, as a new one"}};

}  // namespace paddock::contract::routes

namespace paddock {
namespace routes = contract::routes;
}
