#include <unistd.h>

#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

void print_summary(const contract::Changes& changes) {
  std::int64_t added = 0;
  std::int64_t removed = 0;
  const auto& files = changes.files;
  for (const contract::ChangedFile& file : files) {
    const std::string size =
        file.binary.value_or(false)
            ? "binary"
            : fmt::format("+{} -{}", file.added.value_or(0), file.removed.value_or(0));
    print(fmt::format("{:9}{}  {}\n", file.status, printable(file.path), size));
    added += file.added.value_or(0);
    removed += file.removed.value_or(0);
  }
  print(fmt::format("{} changed, +{} -{}\n", counted(std::ssize(files), "file"), added, removed));
  if (changes.git_changed) say(".git has changed too, and is not shown");
}

// What a reader of the changes might take for unchanged, or overlook.
void say_the_rest(const contract::Changes& changes) {
  std::vector<contract::ChangedFile> files = changes.files;
  for (const std::string& path : changes.ignored_runnables)
    files.push_back({.path = path, .runs_on_host = true});
  warn_of_runnables(files);
  if (changes.ignored > 0)
    say(fmt::format("not shown: {} that git ignores; add --ignored",
                    counted(changes.ignored, "changed file")));
  say_paths("changed too, but left out of checkpoints", changes.left_out);
  for (const std::string& notice : changes.notices) say(notice);
  if (!changes.exact) say("files were changing when a checkpoint was taken, so this is inexact");
}

Task<Status> print_patch(http::Body* body) {
  const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  std::string pending;
  while (body != nullptr) {
    CO_ASSIGN(const std::string_view piece, co_await body->read());
    if (piece.empty()) break;
    if (!on_terminal) {
      print(piece);
      continue;
    }
    pending += piece;
    if (!contains(piece, "\n")) continue;
    const size_t whole = pending.rfind('\n') + 1;
    print(printable(std::string_view(pending).substr(0, whole), "\n\t"));
    pending.erase(0, whole);
  }
  co_return done;
}

struct CheckpointsOptions {
  std::string name;
  bool json = false;
};

Outcome list_checkpoints(Client& client, const CheckpointsOptions& options) {
  CO_ASSIGN(const auto found, co_await client.call(routes::list_checkpoints(options.name)));
  std::vector<Strings> rows{{"ID", "AT", "TIME", "FILES", "PROMPT"}};
  std::optional<std::string> last;
  for (const contract::Checkpoint& one : found.checkpoints) {
    if (options.json) print(render_json(one));
    const std::string& kind = one.kind;
    const std::string& tree = one.tree;
    const std::string files = last == tree ? "the same" : "changed";
    rows.push_back({one.id, kind == "turn" ? fmt::format("turn {}", one.turn) : kind,
                    one.time.substr(0, 19) + "Z",
                    (last ? files : "-") + (one.exact ? "" : " (inexact)"),
                    printable(shorten(join(split(one.prompt.value_or(""), " \n\t"), " "), 60))});
    last = tree;
  }
  for (const std::string& notice : found.notices) say(notice);
  if (options.json) co_return 0;
  print(table(rows));
  const Strings& excluded = found.excluded;
  if (!excluded.empty()) say("left out, unless git counts them as work: " + join(excluded, " "));
  co_return 0;
}

struct DiffOptions {
  std::string name;
  std::string from;
  std::string to;
  Strings paths;
  bool stat = false;
  bool ignored = false;
  bool json = false;
};

Outcome show_diff(Client& client, const DiffOptions& options) {
  contract::ChangesQuery query{{options.from, options.to, options.paths, options.ignored}};
  query.lines = options.stat || options.json;
  CO_ASSIGN(const auto changes, co_await client.call(routes::list_changes(options.name, query)));
  if (options.json) {
    for (const contract::ChangedFile& file : changes.files) print(render_json(file));
  } else if (options.stat) {
    print_summary(changes);
  } else {
    CO_ASSIGN(const http::Response patch,
              co_await client.send(routes::get_diff(options.name, query)));
    CO_TRY(co_await print_patch(patch.body.get()));
  }
  say_the_rest(changes);
  co_return 0;
}

}  // namespace

Command checkpoints_command() {
  const auto options = std::make_shared<CheckpointsOptions>();
  return {.name = "checkpoints",
          .summary = "List a sandbox's checkpoints",
          .parameters = {sandbox_argument(&options->name), json_flag(&options->json)},
          .action = with_sandbox(list_checkpoints, options, &options->name)};
}

Command diff_command() {
  const auto options = std::make_shared<DiffOptions>();
  return {
      .name = "diff",
      .summary = "Show what has changed in a sandbox's files",
      .parameters =
          {sandbox_argument(&options->name),
           Parameter{"--from", &options->from, "A turn or a checkpoint (default: the first)"}.takes(
               "POINT"),
           Parameter{"--to", &options->to, "Likewise (default: now)"}.takes("POINT"),
           Parameter{"--stat", &options->stat, "Print a summary, and no patch"},
           Parameter{"--ignored", &options->ignored, "Show the files that git ignores too"},
           Parameter{"paths", &options->paths, "Only these"}.offers(Offer::Files),
           json_flag(&options->json)},
      .action = with_sandbox(show_diff, options, &options->name,
                             {.operands = &options->paths, .is_operand = is_path_operand})};
}

}  // namespace paddock::cli
