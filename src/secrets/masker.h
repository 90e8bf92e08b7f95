#pragma once

#include "policy/profile.h"
#include "secrets/masking.h"
#include "secrets/register.h"
#include "workspace/git_index.h"
#include "workspace/veil.h"

namespace paddock::secrets {

inline constexpr size_t max_file_bytes = 4 * mib;

// How a jail is to see one file.
struct View {
  enum class Kind : std::uint8_t { AsItIs, Masked, Hidden };

  Kind kind = Kind::AsItIs;
  std::string format;
  bool is_read = false;
  std::string real;
  Masked masked;
  std::string why_hidden;
  bool shows_a_key = false;  // it is tracked or an example, and holds a well-known key
  Strings open_values;       // the placeholders of its other would-be secrets, if it is either
};

// Decides that for the files of one project. Every method may read the disk, on any thread.
class Masker final : public workspace::Veil {
 public:
  // Null if the profile turns masking off.
  static std::shared_ptr<const Masker> of(const policy::Profile& profile,
                                          const std::string& register_folder,
                                          const std::string& project);
  Masker(const policy::SecretRules& rules, const std::string& register_folder, std::string project);

  const std::string& project() const { return project_; }
  // For messages.
  std::string name_in_project(const std::string& path) const;

  // `path` has no link in it. `named` is that of a link to it, whose name then gives its kind.
  Result<View> view(const std::string& path, workspace::TrackedFiles& tracked,
                    const std::string& named = "") const;
  // The same for a named pipe, which this reads once.
  Result<View> view_pipe(const std::string& path) const;
  // Whether a pipe there would be read.
  bool is_secret_pipe(const std::string& path) const;

  // Of a file that may not be there; empty if it is of no kind that holds secrets.
  std::string format_of(const std::string& path) const;
  bool is_example(const std::string& path) const {
    return catalogue_->is_example(path) && !is_passed_over(path);
  }
  bool has_masked(const std::string& path) const;
  // Whether it lies in a folder of dependencies.
  bool is_passed_over(const std::string& path) const;
  Result<Masking> masking(std::string format) const;
  Result<std::string> salt() const { return register_.salt(); }

  bool may_cover(std::string_view path) const override;
  Result<Seen> see(const std::string& path, workspace::TrackedFiles& tracked) const override;
  std::string key() const override;

 private:
  bool is_shown(const std::string& path) const;
  Result<View> examine(std::string format, Result<std::string> bytes) const;

  std::shared_ptr<const Catalogue> catalogue_;
  Register register_;
  std::string project_;
  Strings linked_names_;  // sorted
  std::vector<workspace::PathPattern> shown_;
};

}  // namespace paddock::secrets
