#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "checkpoints/spells.h"

namespace paddock::checkpoints {

// Turns what happens to one jail into spells. It reads no clock: times are in milliseconds.
class Logbook {
 public:
  // A pause this short is the jail's programs going from one step to the next, and not a person's.
  static constexpr std::int64_t brief = 3000;

  // Unless it `is_kept`, it only tells its neighbours.
  Logbook(std::string sandbox, std::int64_t began, bool is_kept);
  // From now on each of the two notes when the other may be writing.
  static void introduce(const std::shared_ptr<Logbook>& one, const std::shared_ptr<Logbook>& other);

  struct Turn {
    std::int64_t number = 0;
    std::optional<std::int64_t> parent;
    Strings answered;  // the ids of the calls whose results it brings
    bool offers_tools = false;
    std::int64_t asked_at = 0;
    std::int64_t replied_at = 0;
  };
  void add_turn(const Turn& turn);
  // The agent gets a turn's calls.
  void release(std::int64_t turn, Strings calls, std::int64_t now);

  // What one look into the jail has shown.
  struct Sight {
    std::int64_t time = 0;
    bool has_a_command = false;  // a process that has appeared since the last request
    bool is_under_a_shell = false;
    bool is_at_a_terminal = false;
  };
  void see(const Sight& sight);

  void note(std::string_view kind, std::int64_t from, std::int64_t to);
  // For a jail that made turns under an earlier daemon.
  void resume(std::int64_t now);
  // Accounts for the time since the last reply, before an undo.
  void pause(std::int64_t now);
  void end(std::int64_t now, bool by_itself);

  bool uses_tools() const { return uses_tools_; }
  bool has_open_calls() const { return !open_calls_.empty(); }
  // Whether what changes now counts as the jail's.
  bool is_working() const { return !uses_tools_ || !open_calls_.empty(); }

  // The spells that no checkpoint has yet. Give them back if that could not be stored.
  std::vector<Spell> take();
  void give_back(const std::vector<Spell>& spells);

 private:
  struct OpenCalls {
    Strings ids;
    std::int64_t released_at = 0;
  };
  using Key = std::tuple<std::string, std::int64_t, std::string>;

  void keep(const Spell& spell);
  void tell(Logbook& neighbour, const Spell& spell) const;
  void begin_to_use_tools(std::int64_t time);
  void close_calls(const Turn& turn);
  void close_gap(std::int64_t now, bool may_be_the_jails);
  void close_lull(std::int64_t time);

  std::string sandbox_;
  std::int64_t began_;
  bool is_kept_;
  bool uses_tools_ = false;
  bool is_under_a_shell_ = false;
  std::map<std::int64_t, OpenCalls> open_calls_;  // by turn
  std::int64_t last_reply_ = 0;

  std::optional<Spell> lull_;
  std::map<Key, Spell> open_;  // its own
  std::map<Key, Spell> unstored_;
  std::vector<std::weak_ptr<Logbook>> neighbours_;
};

}  // namespace paddock::checkpoints
