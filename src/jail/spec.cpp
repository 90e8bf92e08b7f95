#include "jail/spec.h"

#include "base/crypto.h"

namespace paddock::jail {

JsonObject encode(const Spec& spec) {
  JsonArray mounts;
  for (const Mount& mount : spec.mounts) {
    mounts.push_back(JsonObject{{"kind", static_cast<int>(mount.kind)},
                                {"target", mount.target},
                                {"source", mount.source},
                                {"writable", mount.writable},
                                {"personal", mount.personal},
                                {"make_target", mount.make_target}});
  }
  JsonArray routes;
  for (const Route& route : spec.routes) {
    routes.push_back(JsonObject{{"network", route.network}, {"prefix_bits", route.prefix_bits}});
  }
  const Resources& resources = spec.resources;
  return {{"hostname", spec.hostname},
          {"uid", spec.uid},
          {"gid", spec.gid},
          {"mounts", std::move(mounts)},
          {"capture_all_ports", spec.capture_all_ports},
          {"relays_renames", spec.relays_renames},
          {"routes", std::move(routes)},
          {"forwarded_ports", JsonArray(spec.forwarded_ports.begin(), spec.forwarded_ports.end())},
          {"memory", resources.memory},
          {"millicpus", resources.millicpus},
          {"pids", resources.pids},
          {"required", to_json(resources.required)},
          {"file_bytes", resources.file_bytes},
          {"tmpfs_bytes", resources.tmpfs_bytes},
          {"time_ms", resources.time_ms},
          {"superuser", spec.superuser}};
}

JsonObject encode(const Overlay& overlay) {
  return {{"target", overlay.target},
          {"lower", overlay.lower},
          {"upper", overlay.upper},
          {"work", overlay.work},
          {"must_be_mappable", overlay.must_be_mappable}};
}

Overlay decode_overlay(const Json& json) {
  return {text_of(json, "target"), text_of(json, "lower"), text_of(json, "upper"),
          text_of(json, "work"), flag_of(json, "must_be_mappable")};
}

Spec decode_spec(const Json& json) {
  Spec spec;
  spec.hostname = text_of(json, "hostname");
  spec.uid = static_cast<std::uint32_t>(number_of(json, "uid"));
  spec.gid = static_cast<std::uint32_t>(number_of(json, "gid"));
  for (const Json& mount : array_of(json, "mounts")) {
    spec.mounts.push_back({static_cast<Mount::Kind>(number_of(mount, "kind")),
                           text_of(mount, "target"), text_of(mount, "source"),
                           flag_of(mount, "writable"), flag_of(mount, "personal"),
                           flag_of(mount, "make_target")});
  }
  spec.superuser = flag_of(json, "superuser");
  spec.relays_renames = flag_of(json, "relays_renames");
  spec.capture_all_ports = flag_of(json, "capture_all_ports");
  for (const Json& route : array_of(json, "routes")) {
    spec.routes.push_back({static_cast<std::uint32_t>(number_of(route, "network")),
                           static_cast<std::uint8_t>(number_of(route, "prefix_bits", 32))});
  }
  for (const Json& port : array_of(json, "forwarded_ports")) {
    if (port.is_int64())
      spec.forwarded_ports.push_back(static_cast<std::uint16_t>(port.get_int64()));
  }
  spec.resources = {number_of(json, "memory"),     number_of(json, "millicpus"),
                    number_of(json, "pids"),       strings_of(json, "required"),
                    number_of(json, "file_bytes"), number_of(json, "tmpfs_bytes"),
                    number_of(json, "time_ms")};
  return spec;
}

JsonObject encode(const Command& command) {
  JsonObject json{{"id", command.id},
                  {"arguments", to_json(command.arguments)},
                  {"environment", to_json(command.environment)},
                  {"folder", command.folder},
                  {"umask", command.umask},
                  {"merge_stderr", command.merge_stderr},
                  {"stands_by", command.stands_by},
                  {"timeout_ms", command.timeout_ms},
                  {"input", base64_encode(command.input)}};
  if (command.terminal) {
    json["terminal"] = {{"rows", command.terminal->rows}, {"columns", command.terminal->columns}};
  }
  return json;
}

Command decode_command(const Json& json) {
  Command command;
  command.id = number_of(json, "id");
  command.arguments = strings_of(json, "arguments");
  command.environment = string_map_of(json, "environment");
  command.folder = text_of(json, "folder");
  command.umask = static_cast<std::uint32_t>(number_of(json, "umask"));
  command.merge_stderr = flag_of(json, "merge_stderr");
  command.stands_by = flag_of(json, "stands_by");
  command.timeout_ms = number_of(json, "timeout_ms");
  command.input = base64_decode(text_of(json, "input")).value_or("");
  if (const Json& terminal = member(json, "terminal"); terminal.is_object()) {
    command.terminal = WindowSize{static_cast<std::uint16_t>(number_of(terminal, "rows")),
                                  static_cast<std::uint16_t>(number_of(terminal, "columns"))};
  }
  return command;
}

}  // namespace paddock::jail
