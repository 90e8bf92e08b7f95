#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/terminal.h"

namespace paddock::cli {
namespace {

using BytesByKind = std::map<std::string, std::int64_t>;

// Short enough for a column, as in "1.4 GiB".
std::string rounded_size(std::int64_t bytes) {
  auto amount = static_cast<double>(bytes) / kib;
  for (const char* unit : {"KiB", "MiB"}) {
    if (amount < 1000) return fmt::format("{:.{}f} {}", amount, amount < 10 ? 1 : 0, unit);
    amount /= kib;
  }
  return fmt::format("{:.1f} GiB", amount);
}

// A row for each name, the largest first, with a column for each of the kinds.
std::string size_table(const std::string& title, const Strings& kinds,
                       const std::map<std::string, BytesByKind>& sizes) {
  if (sizes.empty()) return "";
  std::multimap<std::int64_t, Strings, std::greater<>> sorted;
  for (auto [name, bytes] : sizes) {
    Strings row{printable(name)};
    std::int64_t total = 0;
    for (const std::string& kind : kinds) {
      row.push_back(bytes[kind] == 0 ? "-" : rounded_size(bytes[kind]));
      total += bytes[kind];
    }
    if (kinds.size() > 1) row.push_back(rounded_size(total));
    sorted.emplace(total, std::move(row));
  }
  std::vector<Strings> rows{{title}};
  for (const std::string& kind : kinds) rows[0].push_back(upper(kind));
  if (kinds.size() > 1) rows[0].emplace_back("TOTAL");
  for (auto& [total, row] : sorted) rows.push_back(std::move(row));
  return table(rows) + "\n";
}

std::string render_disk_usage(const contract::DiskUsage& usage) {
  std::map<std::string, BytesByKind> sandboxes;
  std::map<std::string, BytesByKind> projects;
  std::map<std::string, BytesByKind> snapshots;
  std::map<std::string, BytesByKind> kinds;
  const Strings of_projects{"cache", "stores", "memory"};
  for (const contract::DiskPart& part : usage.parts) {
    kinds[part.kind]["size"] += part.bytes;
    if (part.sandbox) {
      sandboxes[*part.sandbox][part.kind] += part.bytes;
    } else if (part.snapshot) {
      snapshots[*part.snapshot]["size"] += part.bytes;
    } else if (contains(of_projects, part.kind)) {
      projects[part.project.value_or("-")][part.kind] += part.bytes;
    }
  }
  std::string text =
      size_table("SANDBOX", {"checkpoints", "history", "home", "copy", "stores"}, sandboxes) +
      size_table("PROJECT", of_projects, projects) + size_table("SNAPSHOT", {"size"}, snapshots) +
      size_table("KIND", {"size"}, kinds) + rounded_size(usage.bytes) + " in all.\n";
  if (usage.max_bytes) text += fmt::format("Your quota is {}.\n", rounded_size(*usage.max_bytes));
  if (sandboxes.size() > 1)
    text += "What checkpoints share counts for the sandbox that was used last.\n";
  if (usage.linked_bytes > 0) {
    text += fmt::format("Another {} are hard links to files outside, and take no room.\n",
                        rounded_size(usage.linked_bytes));
  }
  return text;
}

struct DiskOptions {
  std::string by;
  bool all = false;
  bool json = false;
};

using DiskKey = std::optional<std::string> contract::DiskPart::*;

Result<DiskKey> disk_key(const std::string& by) {
  if (by == "caller") return &contract::DiskPart::caller;
  if (by == "profile") return &contract::DiskPart::profile;
  if (by == "trigger") return &contract::DiskPart::trigger;
  if (by == "requester") return &contract::DiskPart::requester;
  return fail(Fault::Invalid, "--by takes caller, profile, trigger or requester, and not \"{}\"",
              printable(by));
}

Outcome show_disk_sums(Client& client, const DiskOptions& options) {
  CO_ASSIGN(const DiskKey key, disk_key(options.by));
  const contract::DiskQuery query{options.all || options.by == "caller"};
  CO_ASSIGN(const auto usage, co_await client.call(routes::get_disk_usage(query)));
  std::map<std::string, BytesByKind> sums;
  for (const contract::DiskPart& part : usage.parts)
    sums[(part.*key).value_or(options.json ? "" : "-")]["size"] += part.bytes;
  if (!options.json) {
    print(size_table(upper(options.by), {"size"}, sums) + rounded_size(usage.bytes) + " in all.\n");
    co_return 0;
  }
  for (auto& [name, bytes] : sums)
    print(render_json(JsonObject{{"name", name}, {"bytes", bytes["size"]}}));
  co_return 0;
}

Outcome show_disk_usage(Client& client, const DiskOptions& options) {
  if (!options.by.empty()) co_return co_await show_disk_sums(client, options);
  const contract::DiskQuery query{options.all};
  CO_ASSIGN(const auto usage, co_await client.call(routes::get_disk_usage(query)));
  print(options.json ? render_json(usage) : render_disk_usage(usage));
  co_return 0;
}

struct PruneOptions {
  std::optional<std::string> older_than;
  std::optional<std::string> keep;
  bool dry_run = false;
  bool force = false;
  bool json = false;
};

Result<contract::Pruning> pruning_of(const PruneOptions& options) {
  contract::Pruning request{.dry_run = true};
  if (options.older_than) {
    const auto age = parse_duration(*options.older_than);
    if (!age) return age.error().within("--older-than");
    request.older_than_ms = age->count();
  }
  if (options.keep) {
    const auto size = parse_size(*options.keep);
    if (!size) return size.error().within("--keep");
    request.keep_bytes = *size;
  }
  return request;
}

std::string render_pruned(const contract::Pruned& pruned) {
  std::vector<Strings> rows{{"KIND", "NAME", "SIZE", "LAST USED", "LOST WITH IT"}};
  for (const contract::PrunedItem& item : pruned.items) {
    const std::string name = item.name.empty() ? item.id : item.name;
    rows.push_back({item.kind, printable(name) + (item.why == "gone" ? " (gone)" : ""),
                    rounded_size(item.bytes), item.used_at.substr(0, 10),
                    item.loses.empty() ? "-" : join(item.loses, "; ")});
  }
  return table(rows);
}

// Returns how many stay.
size_t say_what_stays(const contract::Pruned& pruned) {
  size_t count = 0;
  for (const contract::PrunedItem& item : pruned.items) {
    if (item.error) say(fmt::format("the {} {} stays: {}", item.kind, item.name, *item.error));
    count += item.error ? 1 : 0;
  }
  return count;
}

Status get_consent_to_prune() {
  if (!Terminal::is_available())
    return fail("nothing was deleted; without a terminal to ask at, give --force");
  print("Delete these for good? [y/N] ");
  std::array<char, 256> line{};
  ASSIGN(const size_t size, read_some(STDIN_FILENO, line.data(), line.size()));
  const std::string answer = lower(trim({line.data(), size}));
  if (answer == "y" || answer == "yes") return done;
  return fail("nothing was deleted");
}

Outcome prune_state(Client& client, const PruneOptions& options) {
  CO_ASSIGN(contract::Pruning request, pruning_of(options));
  CO_ASSIGN(auto planned, co_await client.call(routes::prune(request)));
  say_what_stays(planned);
  std::erase_if(planned.items, [](const auto& item) { return item.error.has_value(); });
  const bool ends_here = options.dry_run || planned.items.empty();
  if (options.json && ends_here) print(render_json(planned));
  if (planned.items.empty()) {
    say(options.older_than || options.keep
            ? "nothing can go"
            : "no project is gone; --older-than or --keep chooses what else goes");
    co_return 0;
  }
  if (!options.json) print(render_pruned(planned));
  say(fmt::format("deleting these frees about {} and leaves {}", rounded_size(planned.freed_bytes),
                  rounded_size(planned.left_bytes)));
  if (ends_here) co_return 0;
  if (!options.force) CO_TRY(get_consent_to_prune());

  request.dry_run = false;
  Strings& named = request.only.emplace();
  for (const contract::PrunedItem& item : planned.items) named.push_back(item.id);
  CO_ASSIGN(const auto pruned, co_await client.call(routes::prune(request)));
  if (options.json) print(render_json(pruned));
  const size_t failed = say_what_stays(pruned);
  say(fmt::format("deleted {} of {}, about {}", pruned.items.size() - failed, named.size(),
                  rounded_size(pruned.freed_bytes)));
  co_return failed == 0 ? 0 : exit_own_failure;
}

}  // namespace

Command df_command() {
  const auto options = std::make_shared<DiskOptions>();
  return {.name = "df",
          .summary = "Show what takes room on the disk",
          .parameters = {Parameter{"--by", &options->by, "In a service, what to sum by"}
                             .takes("caller|profile|trigger|requester")
                             .offers(Offer::Choices),
                         Parameter{"-a,--all", &options->all, "Of all callers, for an operator"},
                         json_flag(&options->json,
                                   "Print one JSON object, or with --by one for each row")},
          .action = with_daemon(show_disk_usage, options)};
}

Command prune_command() {
  const auto options = std::make_shared<PruneOptions>();
  return {.name = "prune",
          .summary = "Delete old sandboxes and caches",
          .detail =
              "It lists what would go, and asks. What is kept for projects that are gone always "
              "goes, and nothing that runs ever does.",
          .parameters = {Parameter{"--older-than", &options->older_than,
                                   "Delete what has not been used for this long, as in 30d"}
                             .takes("AGE"),
                         Parameter{"--keep", &options->keep,
                                   "Delete the oldest until this much is left, as in 5GiB"}
                             .takes("SIZE"),
                         dry_run_flag(&options->dry_run),
                         Parameter{"-f,--force", &options->force, "Do not ask"},
                         json_flag(&options->json, "Print one JSON object")},
          .action = with_daemon(prune_state, options)};
}

}  // namespace paddock::cli
