#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "plan/agent/arrival.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

// Each start copies these, the latest first.
constexpr size_t max_lent_files = 2000;
constexpr std::int64_t max_lent_bytes = 64 * mib;
constexpr size_t max_conversation_bytes = 512 * mib;
constexpr size_t min_id_size = 8;

// The latest version of one file.
struct Offer {
  std::string source;  // on the host
  Version version;
  std::string lender;
  std::string place;  // where its agent had the project
  bool is_from_outside = false;
};

// Where the JSON string that `at` lies in has its closing quote; past the text if nowhere.
size_t end_of_string(std::string_view text, size_t at) {
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

// The first string of that name in the start of a file of JSON.
std::optional<std::string> first_string_named(const std::string& file, const std::string& name) {
  const auto opened = open_without_links(AT_FDCWD, file, O_RDONLY | O_NONBLOCK);
  const std::string start = to_quoted(name) + ":\"";
  std::string text;
  for (size_t step = 4 * kib; opened && text.size() < 4 * mib; step *= 4) {
    std::string more(step, '\0');
    const auto size = read_some(opened->get(), more.data(), step);
    if (!size || *size == 0) break;
    text.append(more, 0, *size);
    const size_t at = text.find(start);
    if (at == std::string::npos) continue;
    const size_t begin = at + start.size() - 1;
    const size_t end = end_of_string(text, begin + 1);
    if (end < text.size()) return unquoted(text.substr(begin, end + 1 - begin));
  }
  return std::nullopt;
}

// The same for the closing brace of the object whose content begins at `at`.
size_t end_of_object(std::string_view text, size_t at) {
  for (int depth = 1; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = end_of_string(text, at + 1);
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && --depth == 0) {
      break;
    }
  }
  return at;
}

// Sets each string of that name in lines of JSON, or each object if `value` is the text of one.
std::string with_member_set(std::string_view text, const std::string& name,
                            const std::string& value) {
  const bool is_object = value.starts_with('{');
  const std::string start = to_quoted(name) + (is_object ? ":{" : ":\"");
  std::string changed;
  for (size_t at = text.find(start); at != std::string_view::npos; at = text.find(start)) {
    const size_t end = (is_object ? end_of_object : end_of_string)(text, at + start.size());
    if (end >= text.size()) break;
    changed.append(text, 0, at + start.size() - 1).append(is_object ? value : to_quoted(value));
    text.remove_prefix(end + 1);
  }
  return changed.append(text);
}

// Brings in what the project has of one of an agent's folders. A key is a file's path as it would
// be with the project at its own place.
class Borrower {
 public:
  Borrower(const Arrival& arrival, const std::string& typed, const policy::ConversationFolder& kind)
      : arrival_(arrival),
        agent_(arrival.sandbox.profile.agent),
        project_(arrival.sandbox.project),
        home_(arrival.layout.home_source),
        folder_(typed.substr(2)),
        kind_(kind),
        naming_(agent_.sessions.contains(typed) ? &agent_.sessions.at(typed) : nullptr) {}

  Status bring(const Strings& arguments) {
    for (const Lender& lender : arrival_.lenders) look_at(lender);
    if (!arrival_.sandbox.settings.broad) look_outside();
    drop_deleted(arrival_.ledger);
    for (const Lender& lender : arrival_.lenders) drop_deleted(lender.ledger);

    // A sandbox that is resumed carries on its own conversation, and not a later one of another's.
    std::optional<std::int64_t> own_latest;
    const Versions own = files_in(home_, folder_);
    for (const auto& [path, version] : own) {
      if (is_conversation(path)) own_latest = std::max(own_latest.value_or(0), version.time);
    }
    const std::string continued = own_latest ? "" : key_to_continue(arguments);
    size_t files = 0;
    std::int64_t bytes = 0;
    for (const std::string& key : latest_first()) {
      const Offer& offer = offers_.at(key);
      const std::string path = moved(key, project_, arrival_.ledger.place);
      const bool is_memory = is_under_any(key, agent_.memory);
      if (own.contains(path) && (!is_memory || own.at(path).time >= offer.version.time)) continue;
      // A replay or a fork of this run will need these, so they are its own from the start.
      const bool is_kept = is_memory || key == continued || is_named(key, arguments);
      if (!is_kept && own_latest && offer.version.time > *own_latest) continue;
      if (!is_kept) {
        if (files == max_lent_files || bytes + offer.version.size > max_lent_bytes) {
          say_limit();
          continue;
        }
        ++files;
        bytes += offer.version.size;
      }
      if (const Status lent = lend(key, path, is_kept); !lent)
        arrival_.leave_out(path, lent.error());
    }
    return done;
  }

 private:
  std::string moved(const std::string& path, const std::string& from, const std::string& to) const {
    if (naming_ == nullptr || from == to) return path;
    const std::string before = join_path(folder_, naming_->stem_for(from));
    return path.starts_with(before)
               ? join_path(folder_, naming_->stem_for(to)) + path.substr(before.size())
               : path;
  }

  bool is_conversation(const std::string& path) const {
    return path.ends_with(".jsonl") && !is_under_any(path, agent_.memory);
  }

  void offer(const std::string& key, Offer one) {
    const auto [found, is_new] = offers_.try_emplace(key, one);
    if (!is_new && found->second.version.time < one.version.time) found->second = std::move(one);
  }

  void look_at(const Lender& lender) {
    const Ledger& ledger = lender.ledger;
    for (const auto& [path, version] : files_in(lender.home, folder_)) {
      const auto loan = ledger.loans.find(path);
      if (loan != ledger.loans.end() && loan->second.version == version) continue;
      offer(moved(path, ledger.place, project_),
            {join_path(lender.home, path), version, lender.id, ledger.place});
    }
  }

  void look_outside() {
    if (kind_.folder_key.empty() && kind_.folder_file.empty()) return;
    const auto real = arrival_.caller.resolve(arrival_.caller.place_of(folder_));
    if (!real) return arrival_.leave_out(folder_, real.error());
    for (const std::string& name : list_folder(*real)) {
      if (naming_ != nullptr && !name.starts_with(naming_->stem_for(project_))) continue;
      for (const auto& [path, version] : projects_files_in(*real, name))
        offer(join_path(folder_, path), {join_path(*real, path), version, "", project_, true});
      if (naming_ != nullptr && name == naming_->stem_for(project_) + naming_->suffix)
        look_at_linked_memory(*real, name);
    }
  }

  // People keep it in a folder that they sync.
  void look_at_linked_memory(const std::string& top, const std::string& name) {
    for (const std::string& entry : list_folder(join_path(top, name))) {
      const std::string key = fmt::format("{}/{}/{}", folder_, name, entry);
      const std::string link = fmt::format("{}/{}/{}", top, name, entry);
      if (!is_under_any(key, agent_.memory) || !read_link(link)) continue;
      const auto target = arrival_.caller.resolve(link);
      if (!target) {
        arrival_.leave_out(key, target.error());
        continue;
      }
      const std::string parent = parent_of(*target);
      for (const auto& [path, version] : files_in(parent, name_of(*target))) {
        offer(key + path.substr(name_of(*target).size()),
              {join_path(parent, path), version, "", project_, true});
      }
    }
  }

  // A folder's name is no proof: /a/b-c and /a/b/c have the same one.
  Versions projects_files_in(const std::string& top, const std::string& name) const {
    if (!kind_.folder_file.empty()) {
      const auto folder = workspace::read_plain_file(
          fmt::format("{}/{}/{}", top, name, kind_.folder_file), 8 * kib);
      return folder && is_within(trim(*folder), project_) ? files_in(top, name) : Versions();
    }
    Versions ours;
    Versions silent;
    bool has_others = false;
    for (const auto& [path, version] : files_in(top, name)) {
      const auto folder = path.ends_with(".jsonl")
                              ? first_string_named(join_path(top, path), kind_.folder_key)
                              : std::nullopt;
      if (!folder) silent[path] = version;
      if (folder && is_within(*folder, project_)) ours[path] = version;
      if (folder && !is_within(*folder, project_)) has_others = true;
    }
    if (naming_ != nullptr && !has_others &&
        (!ours.empty() || name == naming_->stem_for(project_) + naming_->suffix))
      ours.merge(silent);
    return ours;
  }

  void drop_deleted(const Ledger& ledger) {
    for (const auto& [key, time] : ledger.deleted) {
      const auto found = offers_.find(key);
      if (found != offers_.end() && found->second.version.time <= time) offers_.erase(found);
    }
  }

  Strings latest_first() const {
    Strings keys;
    for (const auto& [key, one] : offers_) keys.push_back(key);
    std::ranges::sort(keys, std::greater(),
                      [&](const std::string& key) { return offers_.at(key).version.time; });
    return keys;
  }

  // A subagent's conversation lies deeper than its parent's.
  std::string key_to_continue(const Strings& arguments) const {
    if (std::ranges::find_first_of(arguments, agent_.continue_flags) == arguments.end()) return {};
    Strings keys = latest_first();
    std::erase_if(keys, [&](const std::string& key) { return !is_conversation(key); });
    const auto first = std::ranges::min_element(
        keys, {}, [](const std::string& key) { return std::ranges::count(key, '/'); });
    return first == keys.end() ? "" : *first;
  }

  // By its id, which ends the file's name.
  bool is_named(const std::string& key, const Strings& arguments) const {
    return is_conversation(key) && std::ranges::any_of(arguments, [&](const std::string& argument) {
             const std::string id = argument.substr(argument.find('=') + 1);
             return id.size() >= min_id_size && key.ends_with(id + ".jsonl");
           });
  }

  Status lend(const std::string& key, const std::string& path, bool is_kept) {
    const Offer& one = offers_.at(key);
    const std::string& place = arrival_.ledger.place;
    ASSIGN(std::string text, workspace::read_plain_file(one.source, max_conversation_bytes));
    ASSIGN(text, one.is_from_outside ? arrival_.secrets.mask_text(text)
                                     : arrival_.secrets.mask_known(text));
    for (const auto& [name, value] : kind_.members) text = with_member_set(text, name, value);
    if (one.place != place && !kind_.folder_key.empty()) {
      const auto opened = [&](const std::string& folder) {
        const std::string whole =
            fmt::format("{}:{}", to_quoted(kind_.folder_key), to_quoted(folder));
        return whole.substr(0, whole.size() - 1);
      };
      for (const char* next : {"\"", "/"})
        text = replace_all(text, opened(one.place) + next, opened(place) + next);
    }
    ASSIGN(const Version version, put_in_home(home_, path, text, one.version.time));
    arrival_.ledger.loans[path] = {one.lender, version, key, is_kept};
    if (is_conversation(key)) arrival_.ledger.indexes = agent_.indexes;
    arrival_.layout.why[join_path(arrival_.layout.home, folder_)] =
        "your agent's conversations and memory in this project";
    return done;
  }

  void say_limit() const {
    const std::string notice = fmt::format(
        "the agent lists only this project's latest conversations in ~/{}, up to {} or {} files; "
        "name an older one by its id on the command line",
        folder_, format_size(max_lent_bytes), max_lent_files);
    if (!contains(arrival_.notices, notice)) arrival_.notices.push_back(notice);
  }

  const Arrival& arrival_;
  const policy::Agent& agent_;
  const std::string& project_;
  const std::string& home_;
  std::string folder_;
  const policy::ConversationFolder& kind_;
  const policy::SessionNaming* naming_;  // null if its entries are not named after working folders
  std::map<std::string, Offer> offers_;  // by key
};

}  // namespace

Status bring_conversations(const Arrival& arrival, const Strings& command) {
  const policy::Agent& agent = arrival.sandbox.profile.agent;
  arrival.ledger.lasting = agent.memory;
  // Another program's arguments, such as a shell's -c, mean something else.
  const Strings arguments = contains(agent.commands, name_of(command[0])) ? command : Strings();
  for (const auto& [typed, kind] : agent.conversations) {
    if (arrival.caller.is_covered(typed.substr(2))) continue;
    TRY(typed.ends_with(".db") ? bring_database(arrival, typed.substr(2), arguments)
                               : Borrower(arrival, typed, kind).bring(arguments));
  }
  return done;
}

}  // namespace paddock::plan
