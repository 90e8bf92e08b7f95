#include "secrets/stand_ins.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include "base/crypto.h"
#include "workspace/tree.h"

namespace paddock::secrets {
namespace {

constexpr Duration settling_time = 900ms;
constexpr Duration checkout_time = 20s;
constexpr size_t max_open_values = 10000;
constexpr size_t max_known_bytes = 64 * mib;

std::string list_file(const StandIns::Place& place) {
  return place.sandbox_folder + "/stand-ins.json";
}

bool owner_may_write(const std::string& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0 && (info.st_mode & S_IWUSR) != 0;
}

}  // namespace

std::vector<FoundKey> keys_in(const Masker& masker, const Findings& findings) {
  std::set<std::string> open;
  for (const Finding& finding : findings)
    open.insert(finding.view.open_values.begin(), finding.view.open_values.end());
  std::vector<FoundKey> keys;
  for (const Finding& finding : findings) {
    for (const Key& key : finding.view.masked.keys)
      keys.push_back({masker.name_in_project(finding.path), key, open.contains(key.placeholder)});
  }
  return keys;
}

StandIns::StandIns(std::shared_ptr<const Masker> masker, Place place)
    : masker_(std::move(masker)),
      place_(std::move(place)),
      safekeeping_(place_.home, masker_->project()) {
  const auto text = read_file(list_file(place_), 16 * mib);
  const auto list = text ? parse_json(*text) : text.error();
  if (!list) return;
  saved_ = *text;
  for (std::string& placeholder : strings_of(*list, "open")) open_.insert(std::move(placeholder));
  for (const Json& item : array_of(*list, "stand_ins")) {
    const auto state = contract::decode<StandIn::State>(item);
    if (!state) continue;
    stand_ins_.try_emplace(state->path, *masker_, folder(), *state);
    unchecked_.insert(state->path);
  }
}

Result<StandIns::News> StandIns::begin(const Strings& paths) {
  News news{.edits = finish()};
  TRY(make_private_folders(folder()));
  TRY(take_in(paths, Pipes::Read, news));
  TRY(save());
  return news;
}

std::vector<FoundKey> StandIns::recall_keys(const std::map<std::string, Secret>& piped) {
  News news;
  for (const auto& [path, stand_in] : stand_ins_) {
    const auto given = piped.find(path);
    const auto text =
        given != piped.end() ? std::string(given->second.reveal()) : stand_in.read_real();
    const auto masking = masker_->masking(stand_in.state.format);
    if (!text || !masking) continue;
    if (const auto masked = masking->mask(*text)) learn(path, *masked, news);
  }
  return std::move(news.keys);
}

Result<StandIns::News> StandIns::update(const Strings& paths) {
  News news;
  TRY(take_in(once_git_is_done(paths), Pipes::Hide, news));
  workspace::TrackedFiles tracked;
  for (auto each = stand_ins_.begin(); each != stand_ins_.end();) {
    StandIn& stand_in = each->second;
    ASSIGN(const bool is_needed, follow_real(stand_in, tracked, news));
    if (is_needed && !missing_since_.contains(stand_in.state.name))
      follow_edit(stand_in, false, news.edits);
    if (!is_needed) unlink(join_path(folder(), stand_in.state.name).c_str());
    each = is_needed ? std::next(each) : stand_ins_.erase(each);
  }
  TRY(save());
  return news;
}

Strings StandIns::finish() {
  Strings notices;
  if (stand_ins_.empty()) return notices;
  for (auto& [path, stand_in] : stand_ins_) follow_edit(stand_in, true, notices);
  stand_ins_.clear();
  unchecked_.clear();
  open_.clear();
  ignore(save());
  ignore(remove_tree(folder()));
  return notices;
}

// A file that git is just writing would be taken for untracked.
Strings StandIns::once_git_is_done(const Strings& paths) {
  const auto now = std::chrono::steady_clock::now();
  for (const std::string& path : paths) waiting_since_.try_emplace(path, now);
  Strings ready;
  std::erase_if(waiting_since_, [&](const auto& entry) {
    const auto& [path, since] = entry;
    const bool waits = now - since < checkout_time && !contains(path, "/.git/") &&
                       workspace::is_being_checked_out(path) && !masker_->has_masked(path);
    if (!waits) ready.push_back(path);
    return !waits;
  });
  return ready;
}

Status StandIns::take_in(Strings paths, Pipes pipes, News& news) {
  std::erase_if(paths, [&](const std::string& path) { return follow_move(path); });
  std::erase_if(paths, [&](const std::string& path) { return stand_ins_.contains(path); });
  ASSIGN(Findings findings, survey(*masker_, paths, place_.roots, pipes));
  for (const Finding& finding : findings) {
    if (open_.size() < max_open_values)
      open_.insert(finding.view.open_values.begin(), finding.view.open_values.end());
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.is_covered() ? stand_ins_.contains(finding.path)
                                : !told_.insert(finding.path).second;
  });
  for (const Finding& finding : findings) {
    if (finding.is_covered()) TRY(add(finding, pipes == Pipes::Hide, news));
  }
  news.masked = describe(*masker_, findings);
  return done;
}

// A mount moves with the folder around it.
bool StandIns::follow_move(const std::string& path) {
  const std::string identity = workspace::identity_of(path);
  const auto moved = std::ranges::find_if(stand_ins_, [&](const auto& entry) {
    return entry.second.state.identity == identity && entry.first != path &&
           workspace::identity_of(entry.first) != identity;
  });
  if (moved == stand_ins_.end() || stand_ins_.contains(path)) return false;
  auto node = stand_ins_.extract(moved);
  if (unchecked_.erase(node.key()) > 0) unchecked_.insert(path);
  node.key() = node.mapped().state.path = path;
  stand_ins_.insert(std::move(node));
  return true;
}

Status StandIns::add(const Finding& finding, bool is_new, News& news) {
  if (stand_ins_.size() >= max_masked_files && !stand_ins_.contains(finding.path))
    return fail("more than {} files hold secrets", max_masked_files);
  const bool is_hidden = finding.view.kind == View::Kind::Hidden;
  // One that is new and cannot be read may be the agent's own, with a slip that it will mend.
  const bool may_be_mended = is_new && finding.view.is_read;
  StandIn stand_in(*masker_, folder(),
                   {.path = finding.path,
                    .identity = workspace::identity_of(finding.path),
                    .format = finding.view.format,
                    .name = hex(random_bytes(8)),
                    .is_hidden = is_hidden,
                    .is_pipe = finding.is_pipe,
                    .writable = (!is_hidden || may_be_mended) && !finding.is_pipe &&
                                owner_may_write(finding.path) &&
                                !is_within_any(finding.path, place_.read_only)});
  TRY(stand_in.show(finding.view));
  news.covers.push_back({finding.path, stand_in.state.name, stand_in.state.writable});
  learn(finding.path, finding.view.masked, news);
  if (finding.is_pipe) piped_[finding.path] = Secret(finding.view.real);
  stand_ins_.insert_or_assign(finding.path, std::move(stand_in));
  return done;
}

void StandIns::learn(const std::string& path, const Masked& masked, News& news) {
  for (const Key& key : masked.keys) {
    // A jail can make files without end. What is past this is masked all the same.
    if (!known_.contains(key.placeholder)) known_bytes_ += kib + (2 * key.placeholder.size());
    if (known_bytes_ > max_known_bytes) return;
    known_.try_emplace(key.placeholder, key);
    news.keys.push_back({masker_->name_in_project(path), key, open_.contains(key.placeholder)});
  }
}

Result<bool> StandIns::follow_real(StandIn& stand_in, workspace::TrackedFiles& tracked,
                                   News& news) {
  StandIn::State& state = stand_in.state;
  const std::string path = state.path;
  const bool is_unchecked = unchecked_.erase(path) > 0;
  if (!stand_in.real_may_have_changed()) return true;
  const std::string identity = workspace::identity_of(path);
  // Its folder may have been moved just now, and the new path is still to be told.
  if (identity.empty()) {
    const auto now = std::chrono::steady_clock::now();
    if (is_unchecked) unchecked_.insert(path);
    if (state.is_pipe ||
        now - missing_since_.try_emplace(state.name, now).first->second < settling_time)
      return true;
  }
  missing_since_.erase(state.name);
  const bool is_replaced = std::exchange(state.identity, identity) != identity;
  const Cover cover{path, state.name, state.writable};
  // A password manager makes its pipe anew, and what it gave still holds.
  if (state.is_pipe && masker_->is_secret_pipe(path)) {
    if (is_replaced || is_unchecked) news.covers.push_back(cover);
    return true;
  }
  ASSIGN(const View view, masker_->view(path, tracked));
  const bool is_same = stand_in.is_of(view) && !state.is_pipe;
  if (!is_same || identity.empty()) set_edit_aside(stand_in, "you changed it too", news.edits);
  if (view.kind == View::Kind::AsItIs && is_replaced) return false;

  if (state.is_pipe || state.is_hidden != (view.kind == View::Kind::Hidden)) {
    const Finding finding{path, view};
    if (view.kind == View::Kind::Hidden) news.masked.push_back(describe(*masker_, {finding}).at(0));
    // The old one stays, since it may be mounted beneath the new one.
    TRY(add(finding, false, news));
    return true;
  }
  if (!is_same) TRY(stand_in.show(view));
  if (!is_same) learn(path, view.masked, news);
  if (is_replaced || is_unchecked) news.covers.push_back(cover);
  return true;
}

void StandIns::follow_edit(StandIn& stand_in, bool is_last, Strings& notices) {
  const auto edit = stand_in.edit();
  if (edit && !*edit) {
    doubts_.erase(stand_in.state.name);
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  const std::string edited = edit ? edit->value_or("") : "";
  Doubt& doubt = doubts_.try_emplace(stand_in.state.name, Doubt{edited, now}).first->second;
  if (doubt.edited != edited) doubt = {edited, now};
  if (doubt.is_told) return;
  const bool is_settled = is_last || now - doubt.since >= settling_time;
  const Status written = edit ? write_back(stand_in, edited, is_settled, notices) : edit.error();
  if (written || !is_settled) return;
  doubt.is_told = true;
  if (edit) set_edit_aside(stand_in, written.error().message, notices);
  if (!edit) {
    notices.push_back(fmt::format(
        "{} stays as it was, since the agent's version cannot be used: {}",
        printable(masker_->name_in_project(stand_in.state.path)), written.error().message));
  }
}

Status StandIns::write_back(StandIn& stand_in, const std::string& edited, bool is_settled,
                            Strings& notices) {
  const std::string name = masker_->name_in_project(stand_in.state.path);
  ASSIGN(const std::string real, stand_in.read_real());
  ASSIGN(const Masking masking, masker_->masking(stand_in.state.format));
  if (stand_in.state.is_hidden) {
    TRY(masking.mask(edited));
    ASSIGN(const std::string copy, safekeeping_.keep(name, real));
    TRY(stand_in.write_back(edited, edited));
    stand_in.state.is_hidden = false;
    notices.push_back(printable(
        fmt::format("the agent replaced the hidden {}; the file as it was is {}", name, copy)));
    return done;
  }
  ASSIGN(auto unmasked, masking.unmask(real, edited, known_));
  // What the agent itself put there is its own to take out.
  const bool knows_all = !unchecked_.contains(stand_in.state.path);
  std::erase_if(unmasked.lost, [&](const Key& key) {
    return kept_.contains(key.placeholder) || (knows_all && !known_.contains(key.placeholder));
  });
  if (unmasked.lost.empty()) return stand_in.write_back(edited, unmasked.text);
  if (!is_settled) return fail("it may not be whole yet");
  ASSIGN(const std::string copy, safekeeping_.keep(name, real));
  for (const Key& key : unmasked.lost) kept_.insert(key.placeholder);
  TRY(stand_in.write_back(edited, unmasked.text));
  notices.push_back(fmt::format("the agent took {} out of {}; the file as it was is {}",
                                names_of(unmasked.lost), printable(name), printable(copy)));
  return done;
}

void StandIns::set_edit_aside(StandIn& stand_in, std::string_view why, Strings& notices) {
  const auto edit = stand_in.edit();
  if (!edit || !*edit) return;
  const std::string name = masker_->name_in_project(stand_in.state.path);
  const auto copy = safekeeping_.keep_edit(name, edit->value_or(""));
  notices.push_back(printable(
      fmt::format("the agent's edit of {} was not written: {}; {}", name, why,
                  copy ? "its version, with placeholders, is " + *copy : copy.error().message)));
}

// It need outlast only the daemon, and so is not flushed.
Status StandIns::save() {
  JsonArray list;
  for (const auto& [path, stand_in] : stand_ins_)
    list.emplace_back(contract::encode(stand_in.state));
  if (list.empty() && saved_.empty()) return done;
  const Strings open(open_.begin(), open_.end());
  std::string text = to_text(JsonObject{{"stand_ins", std::move(list)}, {"open", to_json(open)}});
  if (text == saved_) return done;
  const std::string path = list_file(place_);
  ASSIGN(const Fd file, open_file(path + ".new", O_WRONLY | O_CREAT | O_TRUNC, 0600));
  TRY(write_all(file.get(), text));
  if (rename((path + ".new").c_str(), path.c_str()) != 0) return os_error("cannot write {}", path);
  saved_ = std::move(text);
  return done;
}

}  // namespace paddock::secrets
