#include "workspace/undo.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "workspace/changes.h"
#include "workspace/restore.h"
#include "workspace/undoing/repository.h"

namespace paddock::workspace {
namespace {

bool lies_in(const Period::Pause& pause, const statx_timestamp& time) {
  const std::int64_t ms = (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
  return pause.from <= ms && ms < pause.to;
}

// The file's own times tell whether it was written while the jail did nothing.
Authors authors_of(const Change& change, const Period& period, const std::string& root) {
  if (!period.contested.empty() && period.contested.contains(hex(change.path)))
    return {.user = true, .agent = true};
  if (period.pauses.empty() || !period.by.agent || !change.after) return period.by;
  const auto file = open_without_links(AT_FDCWD, join_path(root, change.path), O_PATH | O_NOFOLLOW);
  struct statx info{};
  if (!file || statx(file->get(), "", AT_EMPTY_PATH, STATX_CTIME | STATX_BTIME, &info) != 0)
    return period.by;
  const bool is_folder = is_folder_node(change.after);
  Authors by = period.by;
  for (const Period::Pause& pause : period.pauses) {
    const bool is_last_written = lies_in(pause, info.stx_ctime);
    const bool is_born =
        !change.before && (info.stx_mask & STATX_BTIME) != 0 && lies_in(pause, info.stx_btime);
    if (pause.is_certain && is_born && (is_last_written || is_folder)) return {.user = true};
    by.user = by.user || is_born || (is_last_written && !is_folder);
  }
  return by;
}

class Planner {
 public:
  Planner(ContentStore& content, const std::vector<Period>& periods, UndoTerms terms)
      : content_(content),
        first_(periods.front().before),
        now_(periods.back().after),
        terms_(std::move(terms)) {
    terms_.brings_back = terms_.brings_back || now_.empty();
  }

  Status add(const Period& period) {
    ASSIGN(auto changes, compare(content_, period.before, period.after));
    std::map<std::string, std::vector<Repository::Step>> in_git;
    for (Change& change : changes) {
      if (name_of(change.path) == incoming) {
        files_.add(change.path, change, {.agent = true});
        continue;
      }
      const Authors by = authors_of(change, period, terms_.root);
      const std::string git = is_git_folder() ? "" : git_folder_of(change.path);
      if (is_git_folder() || (!git.empty() && git != change.path)) {
        in_git[git].push_back({std::move(change), by});
      } else {
        files_.add(change.path, change, by);
      }
    }
    for (auto& [folder, steps] : in_git) {
      const auto [found, is_new] = repositories_.try_emplace(folder, content_, terms_, folder);
      if (is_new) TRY(found->second.survey({now_, first_}));
      TRY(found->second.add(period, std::move(steps)));
    }
    return done;
  }

  Result<UndoPlan> finish() {
    UndoPlan plan;
    Verdicts verdicts = files_.judge();
    for (auto& [path, judged] : verdicts) soften(judged);
    for (auto& [folder, repository] : repositories_) {
      if (is_chosen(folder, terms_.paths)) TRY(repository.judge(first_, now_, verdicts, plan.refs));
    }
    std::erase_if(verdicts, [&](const auto& entry) { return !is_wanted(entry.second); });
    for (auto& [path, judged] : verdicts) {
      if (!judged.change.before && judged.change.after && is_present_on_disk(path))
        judged.verdict = Verdict::Uncovered;
    }
    settle_clashes(verdicts);
    list(verdicts, plan);
    return plan;
  }

 private:
  bool is_git_folder() const { return terms_.root != terms_.project; }

  bool is_present_on_disk(const std::string& path) const {
    return static_cast<bool>(
        open_without_links(AT_FDCWD, join_path(terms_.root, path), O_PATH | O_NOFOLLOW));
  }

  // A folder holds no work of its own: it stays for as long as anything is left in it.
  void soften(Judged& judged) const {
    const Change& change = judged.change;
    const bool is_only_a_folder = (!change.before || is_folder_node(change.before)) &&
                                  (!change.after || is_folder_node(change.after));
    const bool comes_back = terms_.brings_back && !change.before;
    if (comes_back || (is_only_a_folder && judged.verdict == Verdict::Conflict))
      judged.verdict = Verdict::Restore;
  }

  // With a path come the folders on the way to it.
  bool is_wanted(const Judged& judged) const {
    const std::string& path = judged.change.path;
    return is_chosen(path, terms_.paths) ||
           (is_folder_node(judged.change.after) && !is_folder_node(judged.change.before) &&
            std::ranges::any_of(terms_.paths,
                                [&](const auto& one) { return is_within(one, path); }));
  }

  bool is_written(const Judged& judged) const {
    return judged.verdict == Verdict::Restore ||
           (judged.verdict == Verdict::Conflict && !terms_.keeps_conflicts);
  }

  // What stays may be in the way of what is restored, above it or within it.
  void settle_clashes(Verdicts& verdicts) const {
    for (auto& [path, inner] : verdicts) {
      for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
        const auto found = verdicts.find(path.substr(0, end));
        if (found != verdicts.end()) settle_clash(found->second, inner);
      }
    }
  }

  void settle_clash(Judged& outer, Judged& inner) const {
    const Change& around = outer.change;
    if (outer.verdict == Verdict::Uncovered) {
      inner.verdict = Verdict::Uncovered;
    } else if (is_written(inner) && inner.change.after && !is_written(outer) &&
               !is_folder_node(around.before)) {
      outer.verdict = around.before ? Verdict::Conflict : Verdict::Restore;
      if (!is_folder_node(around.after)) outer.change.after = Node{Node::Type::Folder, 0755};
      if (!is_written(outer)) inner.verdict = Verdict::Conflict;
    } else if (!is_written(inner) && inner.change.before && is_written(outer) && around.after &&
               !is_folder_node(around.after)) {
      inner.verdict = outer.verdict = Verdict::Conflict;
      inner.change.after.reset();
    }
  }

  void list(const Verdicts& verdicts, UndoPlan& plan) const {
    std::set<std::string> kept;
    std::set<std::string> conflicts;
    for (const auto& [path, judged] : verdicts) {
      if (is_written(judged)) plan.changes.push_back(judged.change);
      if (judged.verdict == Verdict::Conflict) conflicts.insert(judged.unit);
      const bool is_kept = judged.verdict == Verdict::Keep || judged.verdict == Verdict::Uncovered;
      const std::string git = git_folder_of(path);
      if (is_kept && judged.tells) kept.insert(git.empty() && !is_git_folder() ? path : git);
    }
    plan.kept.assign(kept.begin(), kept.end());
    plan.conflicts.assign(conflicts.begin(), conflicts.end());
  }

  ContentStore& content_;
  Hash first_;
  Hash now_;
  UndoTerms terms_;
  Authorship files_;
  std::map<std::string, Repository> repositories_;  // by their folders
};

}  // namespace

Result<UndoPlan> plan_undo(ContentStore& content, const std::vector<Period>& periods,
                           const UndoTerms& terms) {
  if (periods.empty()) return UndoPlan();
  Planner planner(content, periods, terms);
  for (const Period& period : periods) TRY(planner.add(period));
  return planner.finish();
}

Strings beside_the_plan(const std::vector<Change>& happened, const std::vector<Change>& planned) {
  std::map<std::string_view, const Change*> plan;
  for (const Change& change : planned) plan[change.path] = &change;
  Strings paths;
  for (const Change& change : of_files(happened)) {
    const auto found = plan.find(change.path);
    const bool is_a_file = change.after && !is_folder_node(change.after);
    if (found == plan.end() ||
        (is_a_file && found->second->after.value_or(Node()).hash != change.after->hash))
      paths.push_back(hex(change.path));
  }
  return paths;
}

}  // namespace paddock::workspace
