#include "plan/agent/loans.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "base/files.h"
#include "plan/agent/settings_document.h"
#include "workspace/erase.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

constexpr const char* ledger_name = "ledger.json";
constexpr size_t max_ledger_bytes = 64 * mib;
constexpr size_t max_lasting_bytes = 4 * mib;

// It has an empty file for each sandbox that lends.
std::string lenders_folder(const StateFolder& state, const std::string& project) {
  return state.project(project) + "/lenders";
}

// Laid out as a sandbox's folders are, one for each place at which a jail has had the project.
std::string bequests_folder(const StateFolder& state, const std::string& project) {
  return state.project(project) + "/memory";
}

bool has_ledger(const StateFolder& state, const std::string& id) {
  return exists(join_path(state.sandbox(id), ledger_name));
}

Status bequeath(const StateFolder& state, const Record& record) {
  const std::string home = state.sandbox(record.id) + "/home";
  const Ledger ledger = Ledger::read(state.sandbox(record.id));
  const std::string folder =
      bequests_folder(state, record.project) + (record.settings.copy ? "/copy" : "/direct");
  const std::string heir = folder + "/home";
  TRY(make_private_folders(heir));
  const auto is_newer = [&](const std::string& path, const Version& version) {
    return version.time > version_in(heir, path).value_or(Version()).time;
  };
  for (const std::string& glob : ledger.lasting) {
    const std::string top = glob.substr(2, glob.rfind('/', glob.find('*')) - 2);
    for (const auto& [path, version] : files_in(home, contains(glob, "*") ? top : glob.substr(2))) {
      if (!is_under_any(path, {glob}) || !is_newer(path, version)) continue;
      const auto text = workspace::read_plain_file(join_path(home, path), max_lasting_bytes);
      if (text) TRY(put_in_home(heir, path, *text, version.time));
    }
  }
  const Json answers = ledger.answers;
  for (const auto& entry : ledger.answers) {
    const std::string path(entry.key());
    const auto version = version_in(home, path);
    if (!version || !is_newer(path, *version)) continue;
    const JsonObject kept = select_keys(own_settings(home, path, ledger.given),
                                        strings_of(answers, path), ledger.place);
    TRY(put_in_home(heir, path, write_settings(path, kept), version->time));
  }
  Ledger left = Ledger::read(folder);
  left.place = ledger.place;
  for (const auto& [key, time] : ledger.deleted) {
    if (is_under_any(key, ledger.lasting)) left.deleted[key] = std::max(left.deleted[key], time);
  }
  return left.write(folder);
}

}  // namespace

Ledger Ledger::read(const std::string& folder) {
  const auto text = read_file(join_path(folder, ledger_name), max_ledger_bytes);
  const auto json = text ? parse_json(*text) : text.error();
  if (!json) return {};
  Ledger ledger{.place = text_of(*json, "place"),
                .indexes = strings_of(*json, "indexes"),
                .lasting = strings_of(*json, "lasting"),
                .keys = array_of(*json, "keys")};
  for (const Json& loan : array_of(*json, "loans")) {
    ledger.loans[text_of(loan, "path")] = {text_of(loan, "lender"),
                                           {number_of(loan, "time"), number_of(loan, "size")},
                                           text_of(loan, "key"),
                                           flag_of(loan, "kept")};
  }
  for (const Json& gone : array_of(*json, "deleted"))
    ledger.deleted[text_of(gone, "key")] = number_of(gone, "time");
  if (const auto* found = member(*json, "given").if_object()) ledger.given = *found;
  if (const auto* found = member(*json, "answers").if_object()) ledger.answers = *found;
  return ledger;
}

Status Ledger::write(const std::string& folder) const {
  JsonArray lent;
  for (const auto& [path, loan] : loans) {
    lent.push_back(JsonObject{{"path", path},
                              {"lender", loan.lender},
                              {"time", loan.version.time},
                              {"size", loan.version.size},
                              {"key", loan.key},
                              {"kept", loan.is_kept}});
  }
  JsonArray gone;
  for (const auto& [key, time] : deleted) gone.push_back(JsonObject{{"key", key}, {"time", time}});
  const JsonObject whole{{"loans", lent},
                         {"deleted", gone},
                         {"place", place},
                         {"indexes", to_json(indexes)},
                         {"lasting", to_json(lasting)},
                         {"given", given},
                         {"answers", answers},
                         {"keys", keys}};
  return replace_file(join_path(folder, ledger_name), to_text(whole));
}

Result<Fd> lock_loans(const StateFolder& state, const std::string& project) {
  TRY(make_private_folders(lenders_folder(state, project)));
  ASSIGN(Fd folder, open_file(lenders_folder(state, project), O_RDONLY | O_DIRECTORY));
  while (flock(folder.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return os_error("cannot lock the project's conversations");
  }
  return folder;
}

Result<std::vector<Lender>> join_project(const StateFolder& state, const Record& record) {
  const std::string list = lenders_folder(state, record.project);
  TRY(open_file(join_path(list, record.id), O_WRONLY | O_CREAT, 0600));
  std::vector<Lender> lenders;
  const auto add = [&](const std::string& id, const std::string& folder) {
    Ledger ledger = Ledger::read(folder);
    if (!ledger.place.empty()) lenders.push_back({id, folder + "/home", std::move(ledger)});
  };
  for (const std::string& id : list_folder(list)) {
    if (id != record.id) add(id, state.sandbox(id));
  }
  const std::string bequests = bequests_folder(state, record.project);
  for (const std::string& name : list_folder(bequests)) add("", join_path(bequests, name));
  return lenders;
}

Status set_apart(const StateFolder& state, const std::string& id) {
  TRY(open_file(state.sandbox(id) + "/apart", O_WRONLY | O_CREAT, 0600));
  return done;
}

bool is_apart(const StateFolder& state, const std::string& id) {
  return exists(state.sandbox(id) + "/apart");
}

Strings unchanged_loans(const StateFolder& state, const std::string& id) {
  const std::string home = state.sandbox(id) + "/home";
  Strings paths;
  for (const auto& [path, loan] : Ledger::read(state.sandbox(id)).loans) {
    if (!loan.is_kept && !loan.key.empty() && version_in(home, path) == loan.version)
      paths.push_back(join_path(home, path));
  }
  return paths;
}

Status end_loans(const StateFolder& state, const Record& record) {
  if (!has_ledger(state, record.id)) return done;
  ASSIGN(const Fd lock, lock_loans(state, record.project));
  const std::string home = state.sandbox(record.id) + "/home";
  Ledger ledger = Ledger::read(state.sandbox(record.id));
  if (ledger.loans.empty() && ledger.indexes.empty()) return done;
  for (const auto& [path, loan] : std::exchange(ledger.loans, {})) {
    const auto version = version_in(home, path);
    if (!version && !loan.key.empty()) ledger.deleted[loan.key] = loan.version.time;
    if (version == loan.version && !loan.is_kept) take_from_home(home, path);
  }
  for (const std::string& glob : std::exchange(ledger.indexes, {}))
    TRY(workspace::erase_matches(home, glob.substr(2)));
  return ledger.write(state.sandbox(record.id));
}

Status recall_loans(const StateFolder& state, const Record& record) {
  if (!has_ledger(state, record.id)) return done;
  ASSIGN(const Fd lock, lock_loans(state, record.project));
  for (const std::string& id : list_folder(lenders_folder(state, record.project))) {
    const std::string home = state.sandbox(id) + "/home";
    Ledger ledger = Ledger::read(state.sandbox(id));
    const size_t recalled = std::erase_if(ledger.loans, [&](const auto& entry) {
      const auto& [path, loan] = entry;
      if (loan.lender != record.id || loan.is_kept) return false;
      if (version_in(home, path) == loan.version) take_from_home(home, path);
      return true;
    });
    if (recalled > 0) TRY(ledger.write(state.sandbox(id)));
  }
  return done;
}

Status leave_project(const StateFolder& state, const Record& record) {
  const std::string mark = join_path(lenders_folder(state, record.project), record.id);
  if (!exists(mark)) return done;
  // Deleting sandboxes is how a full disk is cured, so neither of these may stand in its way.
  ignore(recall_loans(state, record));
  ASSIGN(const Fd lock, lock_loans(state, record.project));
  if (!record.settings.remove_on_exit) ignore(bequeath(state, record));
  return remove_tree(mark);
}

}  // namespace paddock::plan
