#include "secrets/masker.h"

#include <sys/stat.h>
#include <algorithm>
#include "base/files.h"
#include "workspace/tree.h"

namespace paddock::secrets {
namespace {

// A larger file with such a name is something else, such as a presentation.
constexpr std::int64_t max_key_file_bytes = 256 * kib;

}  // namespace

std::shared_ptr<const Masker> Masker::of(const policy::Profile& profile,
                                         const std::string& register_folder,
                                         const std::string& project) {
  if (!profile.secrets.mask) return nullptr;
  policy::SecretRules rules = profile.secrets;
  rules.show.insert(rules.show.end(), profile.files.show_env.begin(), profile.files.show_env.end());
  return std::make_shared<const Masker>(rules, register_folder, project);
}

Masker::Masker(const policy::SecretRules& rules, const std::string& register_folder,
               std::string project)
    : catalogue_(Catalogue::with(rules)),
      register_(register_folder),
      project_(std::move(project)),
      linked_names_(register_.linked_names()) {
  for (const std::string& typed : rules.show_files) shown_.emplace_back(typed, project_);
}

std::string Masker::name_in_project(const std::string& path) const {
  return is_within(path, project_) ? path.substr(join_path(project_, "").size()) : path;
}

bool Masker::may_cover(std::string_view path) const {
  return catalogue_->may_concern(path) ||
         std::ranges::binary_search(linked_names_, path.substr(path.rfind('/') + 1), std::less());
}

std::string Masker::key() const {
  return catalogue_->digest() + join(linked_names_, "/");
}

bool Masker::is_shown(const std::string& path) const {
  for (std::string place = path; place != "/" && place != project_; place = parent_of(place)) {
    if (std::ranges::any_of(shown_, [&](const auto& pattern) { return pattern.matches(place); }))
      return true;
  }
  return false;
}

bool Masker::is_passed_over(const std::string& path) const {
  return is_within(path, project_) && catalogue_->is_in_dependency(name_in_project(path));
}

std::string Masker::format_of(const std::string& path) const {
  if (!may_cover(path) || is_shown(path)) return {};
  return register_.recall(path, workspace::identity_of(path))
      .value_or(is_passed_over(path) ? "" : catalogue_->format_of(path));
}

bool Masker::has_masked(const std::string& path) const {
  return register_.recall(path, workspace::identity_of(path)).has_value();
}

Result<Masking> Masker::masking(std::string format) const {
  ASSIGN(std::string salt, register_.salt());
  return Masking(*catalogue_, std::move(salt), std::move(format));
}

Result<View> Masker::examine(std::string format, Result<std::string> bytes) const {
  View view{.format = std::move(format)};
  ASSIGN(const Masking masker, masking(view.format));
  auto masked = bytes ? masker.mask(*bytes) : bytes.error();
  view.is_read = static_cast<bool>(bytes);
  if (bytes) view.real = std::move(*bytes);
  if (!masked) {
    view.kind = View::Kind::Hidden;
    view.why_hidden = masked.error().message;
  } else {
    view.masked = std::move(*masked);
    if (!view.masked.keys.empty()) view.kind = View::Kind::Masked;
  }
  return view;
}

Result<View> Masker::view(const std::string& path, workspace::TrackedFiles& tracked,
                          const std::string& named) const {
  const std::string& known_as = named.empty() ? path : named;
  const std::string identity = workspace::identity_of(path);
  const auto earlier = register_.recall(path, identity);
  const std::string format =
      earlier.value_or(is_passed_over(known_as) ? "" : catalogue_->format_of(known_as));
  struct stat info{};
  if (format.empty() || is_shown(path) || is_shown(known_as) || lstat(path.c_str(), &info) != 0 ||
      !S_ISREG(info.st_mode) ||
      ((format == "key" || format == "json_if_keyed") && info.st_size > max_key_file_bytes))
    return View();

  auto bytes = workspace::read_plain_file(path, max_file_bytes);
  if (!bytes && bytes.error().code == ENOENT) return View();
  if (!bytes) {
    bytes = std::cmp_greater(info.st_size, max_file_bytes)
                ? fail("it is larger than {}", format_size(max_file_bytes))
                : fail("it cannot be read");
  }
  ASSIGN(View view, examine(format, std::move(bytes)));
  if (view.kind == View::Kind::AsItIs) return view;

  // What a jail has had git add is its placeholders, and so not the file's own bytes.
  const bool is_in_git = earlier ? tracked.has_as(path, view.real) : tracked.has(path);
  if (is_in_git || (!earlier && catalogue_->is_example(path))) {
    if (earlier) register_.forget(path, identity);
    view.kind = View::Kind::AsItIs;
    view.shows_a_key = std::ranges::any_of(view.masked.keys, &Key::is_well_known);
    for (const Key& key : view.masked.keys) {
      if (!key.is_well_known) view.open_values.push_back(key.placeholder);
    }
    view.masked = {};
    return view;
  }
  TRY(register_.note(path, identity, format));
  if (!catalogue_->may_concern(path)) TRY(register_.note_linked_name(name_of(path)));
  return view;
}

bool Masker::is_secret_pipe(const std::string& path) const {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0 && S_ISFIFO(info.st_mode) && !format_of(path).empty();
}

Result<View> Masker::view_pipe(const std::string& path) const {
  ASSIGN(View view, examine(format_of(path), read_pipe(path)));
  if (view.kind == View::Kind::AsItIs) view.kind = View::Kind::Masked;
  return view;
}

Result<workspace::Veil::Seen> Masker::see(const std::string& path,
                                          workspace::TrackedFiles& tracked) const {
  ASSIGN(View seen, view(path, tracked));
  if (seen.kind == View::Kind::Masked) return Seen{.bytes = std::move(seen.masked.text)};
  if (seen.kind == View::Kind::Hidden) return Seen{.is_hidden = true};
  // Read again, it might have gained a secret.
  return seen.is_read ? Seen{.bytes = std::move(seen.real)} : Seen();
}

}  // namespace paddock::secrets
