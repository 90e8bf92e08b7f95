#include "workspace/capture.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <ctime>
#include <thread>

#include "base/files.h"
#include "workspace/access.h"
#include "workspace/borrowing/borrower.h"
#include "workspace/coverage.h"
#include "workspace/intake.h"
#include "workspace/ledger.h"
#include "workspace/scope.h"
#include "workspace/stat_cache.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr std::int64_t second = 1'000'000'000;
constexpr size_t max_named = 5;
// What git tracks has no limit, so a file that is all holes could keep a capture reading for ever.
constexpr std::int64_t max_hole_bytes = std::int64_t{64} << 30;
// The cache is written again once it would save this much reading. A file counts as 8 KiB more.
constexpr std::int64_t worth_saving = 8 * mib;

// The clock that files' times come from.
std::int64_t file_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return (now.tv_sec * second) + now.tv_nsec;
}

Known::Stamp stamp_of(const struct stat& info) {
  return {info.st_ino, info.st_size, (info.st_ctim.tv_sec * second) + info.st_ctim.tv_nsec};
}

Known::Facts facts_of(const struct stat& info) {
  if (S_ISDIR(info.st_mode)) return {true, info.st_ino};
  return {false, info.st_ino, info.st_size, (info.st_mtim.tv_sec * second) + info.st_mtim.tv_nsec};
}

Result<Hash> write_ledger_of(ContentStore& content, const Known& folder) {
  using Kind = Noted::Kind;
  std::vector<Noted> names;
  for (const Known& child : folder.children) {
    if (!child.is_kept && !child.is_left_out) continue;
    const Known::Facts& facts = child.facts;
    Kind kind = facts.is_folder ? Kind::Folder : Kind::File;
    if (child.is_left_out) kind = facts.is_folder ? Kind::FolderLeftOut : Kind::FileLeftOut;
    names.push_back({child.name, kind, facts.inode, facts.size, facts.mtime_ns, child.ledger});
  }
  return write_ledger(content, names, folder.ledger);
}

// One walk. If all that it meets last changed before it began, its tree is the one of that moment.
class Pass {
 public:
  Pass(ContentStore* content, Borrower& borrower, const Scope& scope, const ScopeFilter& filter,
       Coverage coverage, std::optional<Cutoff> cutoff, const std::set<std::string>& behind_links,
       const Capturer::Progress& progress)
      : content_(content),
        borrower_(borrower),
        scope_(scope),
        filter_(filter),
        coverage_(std::move(coverage)),
        cutoff_(cutoff),
        behind_links_(behind_links),
        progress_(progress) {}

  Status run(Known& root) {
    path_ = scope_.root;
    const auto above = open_without_links(AT_FDCWD, parent_of(path_), O_PATH | O_DIRECTORY);
    if (!above && above.error().code != ENOENT) return above.error();
    root.name = name_of(path_);
    struct stat info{};
    const bool is_there =
        above && (fstatat(above->get(), root.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 ||
                  errno != ENOENT);
    if (is_there) TRY(visit(above->get(), root, {}, 0));
    if (!found.unreadable.empty() && found.unreadable[0].empty())
      return fail("cannot read {}", scope_.root);
    if (!is_there || !root.is_kept || root.node.type != Node::Type::Folder) root = {};
    found.tree = root.node.hash;
    found.ledger = root.ledger;
    return done;
  }

  bool may_presume = false;
  Capture found;
  std::int64_t began = file_clock();
  std::int64_t newest = 0;  // of the changes that disturbed it
  std::int64_t read = 0;
  std::set<std::string> link_targets;  // of hidden links, which hide those too
  // Of a project's files outside .git, before any is left out for want of room.
  std::int64_t asked_bytes = 0;
  std::vector<std::int64_t> untracked_sizes;  // only if nothing is stored

 private:
  void note_change(std::int64_t time) {
    if (time < began || time > file_clock() + second) return;
    found.disturbed = true;
    newest = std::max(newest, time);
  }

  // A second change within the same tick of the clock would not show.
  Known::Stamp trusted(const struct stat& info) const {
    const Known::Stamp stamp = stamp_of(info);
    return stamp.ctime_ns + (info.st_ctim.tv_nsec == 0 ? 2 * second : 0) < began ? stamp
                                                                                 : Known::Stamp();
  }

  void name_in(Strings& list) const {
    if (list.size() < max_named) {
      list.push_back(shorten(path_.substr(std::min(path_.size(), scope_.root.size() + 1)), 200));
    } else if (list.size() == max_named) {
      list.emplace_back("and more");
    }
  }

  Status leave_out(Known& known, const Known::Facts& facts) {
    if (!known.is_left_out || known.facts != facts) ++changes_;
    known.forget();
    known.is_left_out = true;
    known.facts = facts;
    return done;
  }

  Status give_up(Known& known, const Error& error) {
    if (error.code == EACCES || error.code == ENAMETOOLONG) {
      name_in(found.unreadable);
      return leave_out(known, Known::Facts(known.facts));
    }
    if (error.code != ENOENT && error.code != ENOTDIR && error.code != ELOOP &&
        error.code != EINVAL)
      return error.within(printable(shorten(path_, 300)));
    known.forget();
    note_change(file_clock());
    return done;
  }

  Status visit(int parent, Known& known, const Coverage::Place& above, size_t depth) {
    struct stat info{};
    if (fstatat(parent, known.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
      return give_up(known, os_error("cannot examine it"));
    if (known.is_hidden) {
      if (const auto target = S_ISLNK(info.st_mode) ? real_path(path_) : Error())
        link_targets.insert(*target);
      return done;
    }
    const bool is_plain = S_ISREG(info.st_mode) || S_ISLNK(info.st_mode);
    if ((!is_plain && !S_ISDIR(info.st_mode)) || (depth > 0 && behind_links_.contains(path_))) {
      known.forget();
      return done;
    }
    const Coverage::Place place = coverage_.place_of(above, path_, known.mark, !is_plain);
    if (is_plain ? !coverage_.covers_file(place, path_, info.st_size)
                 : !coverage_.covers_folder(place, path_))
      return leave_out(known, facts_of(info));
    const bool is_same = known.is_kept && known.stamp == stamp_of(info);
    if (!is_plain) return visit_folder(parent, known, info, place, is_same, depth);
    if (scope_.is_project && !place.in_git && !has_room(info.st_size, is_same)) {
      name_in(found.oversize);
      return leave_out(known, facts_of(info));
    }
    return visit_file(parent, known, info, is_same);
  }

  bool has_room(std::int64_t size, bool is_same) {
    asked_bytes += std::min(size, INT64_MAX - asked_bytes);
    if (content_ != nullptr && !cutoff_ && (asked_bytes <= scope_.max_bytes || is_same))
      return true;
    if (coverage_.is_tracked(path_)) return true;
    if (content_ == nullptr) {
      untracked_sizes.push_back(size);
      return false;
    }
    return (cutoff_ && cutoff_->admits(size)) || coverage_.has_had_room(path_, size);
  }

  Status visit_file(int parent, Known& known, const struct stat& info, bool is_same) {
    ++found.files;
    if (!borrower_.holds(path_)) found.bytes += info.st_size;
    if (!scope_.is_project && found.bytes > scope_.max_bytes)
      return fail(Fault::TooLarge, "the files are too large");
    if (is_same || content_ == nullptr) return done;
    hole_bytes_ +=
        std::clamp<std::int64_t>(info.st_size - (info.st_blocks * 512), 0, max_hole_bytes);
    if (hole_bytes_ >= max_hole_bytes)
      return fail("{}: sparse files have holes of {} or more", printable(shorten(path_, 300)),
                  format_size(max_hole_bytes));
    if (progress_ && !progress_(found.files, found.bytes))
      return fail("the checkpoint was given up");
    note_change(stamp_of(info).ctime_ns);
    read += info.st_size + (8 * static_cast<std::int64_t>(kib));
    known = {.name = known.name,
             .stamp = trusted(info),
             .node = known.node,
             .is_kept = true,
             .mark = known.mark,
             .facts = facts_of(info)};
    if (S_ISLNK(info.st_mode)) return take_link(parent, known);
    if (scope_.veil && scope_.veil->may_cover(path_)) return take_veiled(parent, known, info);
    return take_file(parent, known, info);
  }

  Status take_veiled(int parent, Known& known, const struct stat& info) {
    ASSIGN(const Veil::Seen seen, scope_.veil->see(path_, tracked_));
    if (seen.is_hidden) {
      known.forget();
      return done;
    }
    if (!seen.bytes) return take_file(parent, known, info);
    ASSIGN(known.node, store_bytes(*content_, *seen.bytes, known.node));
    known.node.mode = info.st_mode & 01777;
    return done;
  }

  Status take_link(int parent, Known& known) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(parent, known.name.c_str(), target.data(), target.size());
    if (size < 0) return give_up(known, os_error("cannot read it"));
    target.resize(size);
    ASSIGN(Hash hash, content_->put(target));
    known.node = {Node::Type::Link, 0777, target.size(), std::move(hash)};
    return done;
  }

  Status take_file(int parent, Known& known, const struct stat& info) {
    const auto file = Access::to_file(parent, known.name);
    if (!file) return give_up(known, file.error());
    if (may_presume && may_have_grown(known.node, info.st_size)) {
      known.stamp = {};  // so that the next capture reads all of it
      auto& chunks = found.presumed.emplace_back(Presumption{path_, info.st_ino, {}}).chunks;
      ASSIGN(known.node,
             store_end_of_file(*content_, file->get(), info.st_size, known.node, chunks));
    } else {
      ASSIGN(known.node, borrower_.store(path_, file->get(), info.st_size, known.node));
    }
    known.node.mode = info.st_mode & 01777;
    struct stat after{};
    if (fstat(file->get(), &after) != 0 ||
        (!file->is_lifted() && stamp_of(after) != stamp_of(info))) {
      known.stamp = {};
      note_change(file_clock());
    }
    return done;
  }

  // Keeps what is known of the names that are still there.
  void list(const Access& folder, Known& known) {
    std::vector<Known> children;
    const size_t length = path_.size();
    for_each_entry(folder.get(), [&](const char* name, unsigned char type) {
      path_.append("/").append(name);
      const bool is_hidden = filter_.hides(path_);
      if (is_hidden || !filter_.skips(path_)) {
        children.push_back({.name = name,
                            .is_hidden = is_hidden,
                            .mark = filter_.mark_of(path_, may_be_folder(type))});
      }
      path_.resize(length);
    });
    std::ranges::sort(children, {}, &Known::name);
    auto old = known.children.begin();
    for (Known& child : children) {
      while (old != known.children.end() && old->name < child.name) ++old;
      if (old == known.children.end() || old->name != child.name || child.is_hidden) continue;
      old->mark = child.mark;
      child = std::move(*old++);
    }
    known.children = std::move(children);
  }

  Status visit_folder(int parent, Known& known, struct stat& info, const Coverage::Place& place,
                      bool is_same, size_t depth) {
    known.facts = facts_of(info);
    if (depth > max_depth) return give_up(known, error_from_code(ENAMETOOLONG, "it is too deep"));
    const auto folder = Access::to_folder(parent, known.name, false);
    if (!folder) return give_up(known, folder.error());
    const std::uint32_t mode = info.st_mode & 01777;
    if (!is_same) {
      list(*folder, known);
      if (!folder->is_lifted()) fstat(folder->get(), &info);
      note_change(stamp_of(info).ctime_ns);
      known.stamp = trusted(info);
    }
    bool differs = !is_same;
    const size_t length = path_.size();
    for (Known& child : known.children) {
      const std::pair was{child.is_kept, child.is_left_out};
      const std::int64_t changes = changes_ + read;
      path_.append("/").append(child.name);
      TRY(visit(folder->get(), child, place, depth + 1));
      path_.resize(length);
      differs = differs || was != std::pair(child.is_kept, child.is_left_out) ||
                changes_ + read != changes;
    }
    if (!differs || content_ == nullptr) return done;
    std::vector<Entry> entries;
    for (const Known& child : known.children) {
      if (child.is_kept) entries.push_back({child.name, child.node});
    }
    ASSIGN(Hash hash, write_folder(*content_, std::move(entries), known.node.hash));
    known.node = {Node::Type::Folder, mode, 0, std::move(hash)};
    if (scope_.is_project) {
      ASSIGN(known.ledger, write_ledger_of(*content_, known));
    }
    known.is_kept = true;
    known.is_left_out = false;
    ++changes_;
    return done;
  }

  ContentStore* content_;  // null: only the sizes are added up
  Borrower& borrower_;
  const Scope& scope_;
  const ScopeFilter& filter_;
  Coverage coverage_;
  std::optional<Cutoff> cutoff_;  // none: all is expected to fit
  const std::set<std::string>& behind_links_;
  const Capturer::Progress& progress_;
  std::string path_;
  TrackedFiles tracked_;
  std::int64_t changes_ = 0;
  std::int64_t hole_bytes_ = 0;
};

}  // namespace

struct Capturer::State {
  std::shared_ptr<ContentStore> content;
  Scope scope;
  std::string cache_file;
  ScopeFilter filter{scope};
  std::optional<Known> known;
  bool may_presume = false;
  std::shared_ptr<void> pin;  // on the tree that `known` describes
  std::set<std::string> behind_links;
  std::int64_t unsaved = 0;
  std::string losses;  // of borrowed objects, when `known` was begun

  Pass new_pass(bool stores, Borrower& borrower, const std::vector<Hash>& earlier,
                std::optional<Cutoff> cutoff, const Progress& progress) const {
    return {stores ? content.get() : nullptr,           borrower, scope,        filter,
            Coverage(scope, filter, *content, earlier), cutoff,   behind_links, progress};
  }

  // Says whether that is news.
  bool hide_behind_links(std::set<std::string> targets, const std::vector<Hash>& earlier) {
    TreeReader trees(*content);
    std::erase_if(targets, [&](const std::string& path) {
      return !earlier.empty() && is_within(path, scope.root) &&
             trees.node_at(earlier.front(), path.substr(scope.root.size()));
    });
    return std::exchange(behind_links, targets) != targets;
  }

  // Adds the sizes up before anything is read. Nothing if all fits.
  Result<std::optional<Cutoff>> survey(Known& root, Borrower& borrower,
                                       const std::vector<Hash>& earlier) {
    const Progress none;
    Pass sizes = new_pass(false, borrower, earlier, std::nullopt, none);
    TRY(sizes.run(root));
    hide_behind_links(std::move(sizes.link_targets), earlier);
    if (sizes.asked_bytes <= scope.max_bytes) return std::optional<Cutoff>();
    return std::optional(Cutoff::of(std::move(sizes.untracked_sizes), scope.max_bytes));
  }

  std::string cache_key() const { return filter.key() + losses; }

  // What the last capture found, if all that it names is still in the store.
  Result<Known> recall() {
    const std::string losses_now = content->packs().losses();
    if (std::exchange(losses, losses_now) != losses_now) known.reset();
    // It is put back only after a success.
    if (auto last = std::exchange(known, std::nullopt)) return std::move(*last);
    auto saved = cache_file.empty() ? std::nullopt : load_stat_cache(cache_file, cache_key());
    if (!saved || saved->node.hash.empty()) return Known();
    for (const Hash& tree : {saved->node.hash, saved->ledger}) {
      ASSIGN(const bool is_stored, tree.empty() ? Result<bool>(true) : content->has_tree(tree));
      if (!is_stored) return Known();
    }
    return std::move(*saved);
  }
};

Capturer::Capturer(std::shared_ptr<ContentStore> content, Scope scope, std::string cache_file)
    : state_(new State{std::move(content), std::move(scope), std::move(cache_file)}) {}

Capturer::~Capturer() = default;

void Capturer::let_presume(bool may_presume) {
  state_->may_presume = may_presume;
}

Result<Capture> Capturer::capture(const Progress& progress, const std::vector<Hash>& earlier) {
  State& s = *state_;
  ASSIGN(Known root, s.recall());
  Borrower borrower(*s.content, s.scope.root, s.filter);
  std::optional<Cutoff> cutoff;
  bool needs_survey = !root.is_kept || root.is_rationed;
  bool has_waited = false;
  for (int round = 1;; ++round) {
    if (std::exchange(needs_survey, false)) {
      Known blank;
      ASSIGN(cutoff, s.survey(root.is_kept ? blank : root, borrower, earlier));
    }
    Pass pass = s.new_pass(true, borrower, earlier, cutoff, progress);
    pass.may_presume = s.may_presume;
    TRY(pass.run(root));
    TRY(borrower.settle());
    s.unsaved += pass.read;
    if (s.hide_behind_links(pass.link_targets, earlier)) {
      if (round > 3) return fail("hidden links keep changing");
      continue;
    }
    root.is_rationed = pass.asked_bytes > s.scope.max_bytes;
    needs_survey = root.is_rationed && !cutoff && round <= 3;
    if (needs_survey) continue;
    // A change in the tick in which it began was probably just before it.
    if (pass.found.disturbed && pass.newest <= pass.began + (second / 20) &&
        !std::exchange(has_waited, true)) {
      // Since Linux 6.13 a file's time can be finer than this clock, and over a tick ahead of it.
      for (int waited = 0; waited < 100 && file_clock() <= pass.newest; ++waited)
        std::this_thread::sleep_for(1ms);
      continue;
    }
    TRY(s.content->flush());
    if (s.unsaved >= worth_saving && !s.cache_file.empty()) {
      ignore(save_stat_cache(s.cache_file, s.cache_key(), root));
      s.unsaved = 0;
    }
    s.pin = s.content->pin({root.node.hash, root.ledger});
    s.known = std::move(root);
    return std::move(pass.found);
  }
}

}  // namespace paddock::workspace
