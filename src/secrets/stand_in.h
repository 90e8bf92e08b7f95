#pragma once

#include "base/files.h"
#include "contract/fields.h"
#include "secrets/survey.h"

namespace paddock::secrets {

// The file that a jail has in the place of one real file.
class StandIn {
 public:
  // What a later daemon must know of it. The digests are salted.
  struct State {
    std::string path;  // of the real file
    std::string identity;
    std::string format;
    std::string name;  // its own, in the folder of stand-ins
    bool is_hidden = false;
    bool is_pipe = false;
    bool writable = false;
    std::string real_digest;
    std::string shown_digest;  // when the two last agreed

    contract::Fields fields() {
      return {FIELD(path),     FIELD(identity),    FIELD(format),
              FIELD(name),     FIELD(is_hidden),   FIELD(is_pipe),
              FIELD(writable), FIELD(real_digest), FIELD(shown_digest)};
    }
  };

  StandIn(const Masker& masker, const std::string& folder, State known)
      : state(std::move(known)), masker_(&masker), file_(join_path(folder, state.name)) {}

  // Writes what the jail is to see of the real file.
  Status show(const View& view);
  // False if the real file has surely not changed since the last call.
  bool real_may_have_changed() { return real_stamp_.may_differ(state.path); }
  bool is_of(const View& view) const;

  // The stand-in's text, if the jail has changed it since the two last agreed.
  Result<std::optional<std::string>> edit();
  // Puts `text` in the real file, unless that has changed. It is written in place: a new file
  // would be without its mount.
  Status write_back(const std::string& edited, const std::string& text);
  Result<std::string> read_real() const;

  State state;

 private:
  class Stamp {
   public:
    bool may_differ(const std::string& path);
    void distrust() { last_.clear(); }

   private:
    std::string last_;
  };

  Result<std::string> digest_of(std::string_view bytes) const;

  const Masker* masker_;
  std::string file_;
  Stamp real_stamp_;
  Stamp own_stamp_;
};

}  // namespace paddock::secrets
