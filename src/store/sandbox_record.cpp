#include "store/sandbox_record.h"

namespace paddock::store {
namespace {

// Each list of stored names serves both ways: `field` is a FieldReader or a FieldWriter.

void each_field(auto& /*field*/, Agent& /*agent*/) {}

void each_field(auto& field, Companion& companion) {
  field("serves", companion.agent);
  field("server", companion.server);
  field("agent_trees", companion.agent_trees);
}

void each_field(auto& field, Replay& replay) {
  field("replays", replay.source);
  field("replay_after", replay.after);
  field("replay_last", replay.last);
  field("replay_start", replay.start);
  field("replay_in_place", replay.in_place);
}

void each_field(auto& field, Build& build) {
  field("builds", build.folder);
  field("as_root", build.as_root);
}

void each_field(auto& field, Settings& settings) {
  field("home", settings.home);
  field("profile_files", settings.profile_files);
  field("remove_on_exit", settings.remove_on_exit);
  field("broad", settings.broad);
  field("copy", settings.copy);
  field("profile_name", settings.profile_name);
  field("pooled", settings.pooled);
  field("filled", settings.filled);
  field("unfilled", settings.unfilled);
  field("unnamed", settings.unnamed);
  field("trigger", settings.trigger);
  field("requester", settings.requester);
  field("labels", settings.terms.labels);
  field("environment", settings.terms.environment);
  field("bounds", settings.terms.bounds);
  field("asked_profile", settings.terms.asked_profile);
  field("stands_by", settings.terms.stands_by);
  field("deadline_removes", settings.terms.deadline_removes);
  field("needs_no_admin", settings.terms.needs_no_admin);
  field("deadline_freezes", settings.terms.e2b.deadline_freezes);
  field("resumes_on_demand", settings.terms.e2b.resumes_on_demand);
  field("has_private_ports", settings.terms.e2b.has_private_ports);
}

void each_field(auto& field, JailFacts& jail) {
  field("command", jail.arguments);
  field("folder", jail.folder);
  field("environment", jail.environment);
  field("credentials", jail.credentials);
  field("attached", jail.attached);
  field("setup", jail.setup);
  field("published", jail.published);
  field("disk_trees", jail.disk_trees);
  field("disk_before", jail.disk_before);
  field("guard", jail.guard);
  field("freezer", jail.freezer);
  field("init_pid", jail.init_pid);
  field("init_birth", jail.init_birth);
  field("revoked", jail.revoked);
  field("frozen", jail.frozen);
  field("checkpointed", jail.checkpointed);
  field("repository", jail.repository);
  field("caller_path", jail.caller_path);
  field("asleep", jail.asleep);
  field("woken", jail.woken);
  field("snapshot", jail.snapshot);
  field("skills", jail.skills);
  field("forgotten_program", jail.forgotten_program);
}

struct FieldReader {
  const Json& from;

  void operator()(std::string_view key, std::string& value) const { value = text_of(from, key); }
  void operator()(std::string_view key, bool& value) const { value = flag_of(from, key); }
  void operator()(std::string_view key, std::int64_t& value) const { value = number_of(from, key); }
  void operator()(std::string_view key, Strings& value) const { value = strings_of(from, key); }
  void operator()(std::string_view key, StringMap& map) const { map = string_map_of(from, key); }
  void operator()(std::string_view key, JsonArray& value) const { value = array_of(from, key); }
  void operator()(std::string_view key, Json& value) const { value = member(from, key); }
};

struct FieldWriter {
  JsonObject to;

  void operator()(std::string_view key, const Strings& value) { to[key] = to_json(value); }
  void operator()(std::string_view key, const StringMap& value) { to[key] = to_json(value); }
  void operator()(std::string_view key, const auto& value) { to[key] = value; }
};

// The stored form tells the role by which of three members is not empty.
Role blank_role_of(const Json& settings) {
  if (!text_of(settings, "serves").empty()) return Companion();
  if (!text_of(settings, "replays").empty()) return Replay();
  if (!text_of(settings, "builds").empty()) return Build();
  return Agent();
}

std::string encode_settings(Settings settings, Role role) {
  FieldWriter writer;
  each_field(writer, settings);
  std::visit([&](auto& part) { each_field(writer, part); }, role);
  return to_text(std::move(writer.to));
}

std::string encode_jail(JailFacts jail) {
  FieldWriter writer;
  each_field(writer, jail);
  return to_text(std::move(writer.to));
}

}  // namespace

SandboxColumns encode_columns(const SandboxRecord& record) {
  return {encode_settings(record.settings, record.role), to_text(record.layers),
          encode_jail(record.jail)};
}

Status decode_columns(const SandboxColumns& columns, SandboxRecord& record) {
  ASSIGN(const Json settings, parse_json(columns.settings));
  ASSIGN(Json layers, parse_json(columns.profile));
  ASSIGN(const Json jail, parse_json(columns.jail));
  if (!layers.is_array()) return fail("its profile is not a list of layers");
  record.layers = std::move(layers.get_array());

  FieldReader of_settings{settings};
  each_field(of_settings, record.settings);
  record.role = blank_role_of(settings);
  std::visit([&](auto& part) { each_field(of_settings, part); }, record.role);
  FieldReader of_jail{jail};
  each_field(of_jail, record.jail);
  return done;
}

}  // namespace paddock::store
