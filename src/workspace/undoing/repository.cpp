#include "workspace/undoing/repository.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "workspace/git_index.h"
#include "workspace/undoing/refs.h"

// Paths are from the git folder here, except where they are said to be in the trees.

namespace paddock::workspace {
namespace {

constexpr std::string_view packed = "packed-refs";

bool holds_refs(const std::string& path) {
  return path == packed || is_within(path, "refs");
}

bool is_object(const std::string& path) {
  return is_within(path, "objects") || is_within(path, "lfs") ||
         name_of(path).starts_with("sharedindex.");
}

bool is_folder_change(const Change& change) {
  return (!change.before || is_folder_node(change.before)) &&
         (!change.after || is_folder_node(change.after));
}

bool is_written(const Judged& judged, const UndoTerms& terms) {
  return judged.verdict == Verdict::Restore ||
         (judged.verdict == Verdict::Conflict && !terms.keeps_conflicts);
}

}  // namespace

Repository::Repository(ContentStore& content, const UndoTerms& terms, std::string folder)
    : content_(content), terms_(terms), folder_(std::move(folder)) {}

std::string Repository::in_tree(const std::string& path) const {
  return folder_.empty() || path.empty() ? folder_ + path : join_path(folder_, path);
}

Result<std::string> Repository::text_at(const Hash& tree, const std::string& path) const {
  ASSIGN(const auto node, node_at(content_, tree, in_tree(path)));
  return text_of_node(content_, node);
}

Status Repository::survey_checkout(const Hash& tree, const std::string& head) {
  constexpr std::string_view symbolic = "ref: ";
  ASSIGN(const std::string text, text_at(tree, head));
  if (text.starts_with(symbolic))
    checkout_of_branch_.try_emplace(std::string(trim(text.substr(symbolic.size()))), head);
  if (head == "HEAD") return done;
  ASSIGN(const std::string named, text_at(tree, parent_of(head) + "/gitdir"));
  const std::string folder = join_path(terms_.root, in_tree(parent_of(head)));
  const auto pointer = real_path(join_path(folder, trim(named)));
  const bool is_the_projects = named.empty() || !pointer || is_within(*pointer, terms_.project);
  if (!is_the_projects) other_checkouts_.insert(head);
  if (is_the_projects && folder_.empty()) other_checkouts_.insert("HEAD");
  return done;
}

Status Repository::survey(const std::vector<Hash>& trees) {
  for (const Hash& tree : trees) {
    TRY(survey_checkout(tree, "HEAD"));
    ASSIGN(const auto linked, node_at(content_, tree, in_tree("worktrees")));
    if (!linked || !is_folder_node(linked)) continue;
    ASSIGN(const auto entries, read_folder(content_, linked->hash));
    for (const Entry& entry : entries)
      TRY(survey_checkout(tree, fmt::format("worktrees/{}/HEAD", entry.name)));
  }
  is_shared_ = !other_checkouts_.empty();
  return done;
}

std::string Repository::unit_of(const std::string& path) const {
  const Strings names = split(path, "/");
  if (names.empty() || is_object(path)) return path;
  if (is_made_by_the_agent_) return "HEAD";
  if (names[0] == "worktrees")
    return names.size() == 1 ? path : fmt::format("worktrees/{}/HEAD", names[1]);
  if (names[0] == "modules") return "modules";
  const std::string ref = names[0] == "logs" && names.size() > 1 ? path.substr(5) : path;
  if (is_within(ref, "refs")) {
    const auto checkout = checkout_of_branch_.find(ref);
    return checkout == checkout_of_branch_.end() ? ref : checkout->second;
  }
  constexpr std::array<std::string_view, 6> apart{"config",      "hooks",    "info",
                                                  "description", "rr-cache", "shallow"};
  return std::ranges::find(apart, names[0]) != apart.end() ? path : "HEAD";
}

// Whether the change is somebody's work, and not what git notes down on the way.
Result<bool> Repository::tells(const Change& change) const {
  const std::string& path = change.path;
  const std::string name = name_of(path);
  if (is_folder_change(change)) return false;
  if (name == "index") {
    ASSIGN(const std::string before, text_of_node(content_, change.before));
    ASSIGN(const std::string after, text_of_node(content_, change.after));
    return !stages_the_same(before, after);
  }
  const bool is_log = contains(split(path, "/"), "logs") && !path.ends_with("logs/refs/stash");
  constexpr std::array<std::string_view, 5> notes{"COMMIT_EDITMSG", "ORIG_HEAD", "FETCH_HEAD",
                                                  "gc.log", "gc.pid"};
  return !is_log && !name.ends_with(".lock") && std::ranges::find(notes, name) == notes.end();
}

Result<std::vector<Repository::Step>> Repository::moves_of_refs(const Period& period,
                                                                const std::vector<Step>& steps) {
  std::vector<Step> moves;
  if (steps.empty()) return moves;
  ASSIGN(const std::string old_text, text_at(period.before, std::string(packed)));
  ASSIGN(const std::string new_text, text_at(period.after, std::string(packed)));
  const StringMap old_ids = parse_packed_refs(old_text);
  const StringMap new_ids = parse_packed_refs(new_text);
  std::map<std::string, Authors> names;
  for (const Step& step : steps) {
    if (step.change.path == packed) {
      std::vector<std::pair<std::string, std::string>> differing;
      std::ranges::set_symmetric_difference(old_ids, new_ids, std::back_inserter(differing));
      for (const auto& [name, id] : differing) names.try_emplace(name, step.by);
    } else if (!is_folder_change(step.change) && !step.change.path.ends_with(".lock")) {
      names[step.change.path] = step.by;
    }
  }
  const auto value = [&](const Hash& tree, const StringMap& ids,
                         const std::string& name) -> Result<std::optional<Node>> {
    ASSIGN(std::string text, text_at(tree, name));
    if (const auto id = ids.find(name); text.empty() && id != ids.end()) text = id->second + "\n";
    if (text.empty()) return std::optional<Node>();
    ASSIGN(const Node node, store_text(content_, text));
    return std::optional(node);
  };
  for (const auto& [name, by] : names) {
    Change move{name};
    ASSIGN(move.before, value(period.before, old_ids, name));
    ASSIGN(move.after, value(period.after, new_ids, name));
    if (move.before != move.after) moves.push_back({std::move(move), by});
  }
  return moves;
}

// A jail has no use for another checkout's HEAD and index. When those change, somebody is at work
// there, and any ref but that of the project's own checkout may be theirs.
void Repository::leave_other_checkouts_to_the_user(std::vector<Step>& steps) const {
  std::set<std::string> in_use;
  for (const Step& step : steps) {
    const std::string unit = unit_of(step.change.path);
    if (other_checkouts_.contains(unit) && name_of(step.change.path) == "HEAD" && step.change.after)
      in_use.insert(unit);
  }
  for (Step& step : steps) {
    const std::string& path = step.change.path;
    const std::string unit = unit_of(path);
    if (in_use.contains(unit)) {
      step.by = {.user = true};
    } else if (other_checkouts_.contains(unit)) {
      if (!holds_refs(path) && !is_within(path, "logs/refs") && step.change.after)
        step.by = {.user = true};
    } else if (!in_use.empty() && is_within(unit, "refs")) {
      step.by.user = true;
    }
  }
}

Status Repository::add(const Period& period, std::vector<Step> steps) {
  std::vector<Step> of_refs;
  std::vector<Step> others;
  for (Step& step : steps) {
    std::string& path = step.change.path;
    path.erase(0, folder_.empty() ? 0 : folder_.size() + 1);
    if (path == "HEAD" && !std::exchange(has_met_head_, true))
      is_made_by_the_agent_ = !step.change.before && step.by.agent;
    if (holds_refs(path)) ref_files_.add(path, step.change, step.by);
    (holds_refs(path) ? of_refs : others).push_back(std::move(step));
  }
  ASSIGN(const std::vector<Step> moves, moves_of_refs(period, of_refs));
  others.insert(others.end(), moves.begin(), moves.end());
  leave_other_checkouts_to_the_user(others);
  for (const Step& step : of_refs) are_refs_shared_ = are_refs_shared_ || step.by.user;
  for (const Step& step : others) {
    ASSIGN(const bool is_telling, tells(step.change));
    is_shared_ = is_shared_ || (is_telling && step.by.user);
    are_refs_shared_ = are_refs_shared_ || (holds_refs(step.change.path) && step.by.user);
    meaning_.add(unit_of(step.change.path), step.change, step.by, is_telling);
  }
  return done;
}

void Repository::judge_objects(Verdicts& verdicts) const {
  const bool goes_back = std::ranges::any_of(verdicts, [&](const auto& entry) {
    return !is_object(entry.first) && entry.second.tells && is_written(entry.second, terms_);
  });
  std::erase_if(verdicts, [&](auto& entry) {
    const Judged& judged = entry.second;
    if (!is_object(entry.first)) return false;
    if (!judged.change.after) return is_shared_ || judged.verdict != Verdict::Restore;
    // The user's `git gc` may have dropped what only the refs to be restored lead to.
    return judged.verdict == Verdict::Keep && (!goes_back || judged.change.before.has_value());
  });
  for (auto& [path, judged] : verdicts) {
    if (is_object(path)) judged.verdict = Verdict::Restore;
  }
}

Result<MovedRef> Repository::describe(const Judged& judged, const Hash& first,
                                      const Hash& now) const {
  MovedRef ref{judged.change.path, folder_.empty() ? terms_.root : folder_};
  if (judged.verdict == Verdict::Keep) ref.fate = MovedRef::Fate::Kept;
  if (judged.verdict == Verdict::Conflict) ref.fate = MovedRef::Fate::Conflict;
  ASSIGN(const std::string is, text_of_node(content_, judged.change.before));
  ASSIGN(const std::string wanted, text_of_node(content_, judged.change.after));
  ASSIGN(const std::string old_log, text_at(first, "logs/" + ref.name));
  ASSIGN(const std::string new_log, text_at(now, "logs/" + ref.name));
  ref.now = trim(is);
  ref.wanted = trim(wanted);
  ref.log = new_in_reflog(old_log, new_log);
  return ref;
}

// A file under refs/ overrides packed-refs, which therefore changes only to lose a ref.
Status Repository::write_refs_one_by_one(const Hash& now, Verdicts& verdicts) const {
  std::set<std::string> deleted;
  for (auto& [path, judged] : verdicts) {
    if (!holds_refs(path) || !is_written(judged, terms_)) continue;
    if (!judged.change.after) deleted.insert(path);
    ASSIGN(judged.change.before, node_at(content_, now, in_tree(path)));
  }
  // Git takes a folder without refs/ for no repository.
  for (auto& [path, judged] : ref_files_.judge()) {
    if (!judged.change.before && is_folder_node(judged.change.after) &&
        judged.verdict != Verdict::Keep)
      verdicts.try_emplace(path, Judged{judged.change, Verdict::Restore, path, false});
  }
  const std::string name(packed);
  ASSIGN(const auto old_node, node_at(content_, now, in_tree(name)));
  ASSIGN(const std::string text, text_of_node(content_, old_node));
  const std::string rest = packed_refs_without(text, deleted);
  if (deleted.empty() || rest == text) return done;
  ASSIGN(const Node new_node, store_text(content_, rest));
  verdicts[name] = {{name, old_node, new_node}, Verdict::Restore, name, false};
  return done;
}

Status Repository::judge(const Hash& first, const Hash& now, Verdicts& all,
                         std::vector<MovedRef>& refs) {
  Verdicts verdicts = meaning_.judge();
  ASSIGN(const auto whole, node_at(content_, now, folder_));
  const bool comes_back_whole = terms_.brings_back && (!whole || whole->hash.empty());
  Verdicts ref_files = ref_files_.judge();
  for (Verdicts* some : {&verdicts, &ref_files}) {
    for (auto& [path, judged] : *some) {
      if (comes_back_whole) judged.verdict = Verdict::Restore;
    }
  }
  judge_objects(verdicts);
  bool is_all_written = true;
  for (const auto& [path, judged] : verdicts) {
    if (!holds_refs(path)) continue;
    ASSIGN(MovedRef ref, describe(judged, first, now));
    refs.push_back(std::move(ref));
    is_all_written = is_all_written && judged.verdict == Verdict::Restore;
  }
  if (comes_back_whole || (is_all_written && !are_refs_shared_)) {
    std::erase_if(verdicts, [](const auto& entry) { return holds_refs(entry.first); });
    verdicts.merge(ref_files);
  } else {
    TRY(write_refs_one_by_one(now, verdicts));
  }
  for (auto& [path, judged] : verdicts) {
    if (path.empty() && folder_.empty()) continue;
    judged.change.path = in_tree(path);
    judged.unit = in_tree(judged.unit);
    all[in_tree(path)] = std::move(judged);
  }
  return done;
}

}  // namespace paddock::workspace
