#include "plan/agent_files.h"

#include "base/files.h"
#include "policy/schema.h"
#include "profiles/skills.h"

namespace paddock::plan {
namespace {

constexpr const char* mcp_url = "http://paddock.internal/mcp/services";

// Node's fetch gives up after five minutes, and an approval may take longer.
constexpr std::string_view client_start = R"js(import { request } from "node:http";

export class ServiceError extends Error {
  constructor(status, body) {
    super(`${status}: ${typeof body === "string" ? body : JSON.stringify(body)}`);
    Object.assign(this, { status, body });
  }
}

const method = (path) => async (input = {}) => {
  const reply = await new Promise((resolve, reject) =>
    request(`http://paddock.internal/services/${path}`, { method: "POST" }, resolve)
      .on("error", reject)
      .end(JSON.stringify(input)),
  );
  const text = Buffer.concat(await reply.toArray()).toString();
  const body = text && /json/.test(reply.headers["content-type"]) ? JSON.parse(text) : text;
  if (reply.statusCode >= 300) throw new ServiceError(reply.statusCode, body);
  return body;
};

export const services = {
)js";

constexpr std::string_view types_start = R"ts(export declare class ServiceError extends Error {
  status: number;
  body: unknown;
}

export declare const services: {
)ts";

constexpr std::string_view guide = R"md(# Services

Call the team's services through the MCP tools of the server "services", or from a script:

    import { services } from "/run/paddock/services/client.mjs";

The methods and their types are in /run/paddock/services/client.d.mts. Any program can also POST
the arguments as JSON to http://paddock.internal/services/NAME/METHOD. Some calls wait for a
person's approval. You need no key.
)md";

void add_client(const policy::Integrations& integrations, jail::Layout& layout) {
  std::map<std::string, std::pair<std::string, std::string>> texts;  // by service: code and types
  for (const auto& [whole, method] : integrations.permitted()) {
    const Strings names = split(whole, ".");
    auto& [code, types] = texts[names[0]];
    code += fmt::format("    \"{}\": method(\"{}\"),\n", names[1], join(names, "/"));
    const bool asks = integrations.decide(whole).action == "ask";
    types += fmt::format("    /** {}{} */\n    \"{}\"(input{}: {}): Promise<unknown>;\n",
                         replace_all(printable(method->description), "*/", "* /"),
                         asks ? " Waits for approval." : "", names[1],
                         strings_of(method->schema, "required").empty() ? "?" : "",
                         policy::typescript_type(method->schema));
  }
  std::string client(client_start);
  std::string declarations(types_start);
  for (const auto& [service, text] : texts) {
    client += fmt::format("  \"{}\": {{\n{}  }},\n", service, text.first);
    declarations += fmt::format("  \"{}\": {{\n{}  }};\n", service, text.second);
  }
  layout.files["/run/paddock/services/client.mjs"] = client + "};\n";
  layout.files["/run/paddock/services/client.d.mts"] = declarations + "};\n";
  layout.files["/run/paddock/services/README.md"] = guide;
}

}  // namespace

Result<JsonArray> add_skills(const policy::Profile& profile, jail::Layout& layout) {
  ASSIGN(const auto skills, profiles::find_skills(profile.skills));
  JsonArray table;
  std::string text = "# Skills\n\nRead a skill's file when its task comes up, and no sooner.\n\n";
  for (const profiles::Skill& skill : skills) {
    StringMap secret = layout.forbidden;
    for (const auto& [path, pinned] : layout.hidden) secret[path] = "a hidden file";
    for (const auto& [path, what] : secret) {
      if (is_within(path, skill.folder) || is_within(skill.folder, path))
        return fail(Fault::Denied, "the skill {} would expose {} ({})", skill.name, what, path);
    }
    layout.shown["/run/paddock/skills/" + skill.name] = skill.folder;
    for (const std::string& folder : profile.agent.skills)
      layout.shown[join_path(layout.home + folder.substr(1), skill.name)] = skill.folder;
    const std::string path = fmt::format("/run/paddock/skills/{}/SKILL.md", skill.name);
    table.push_back(
        JsonObject{{"name", skill.name}, {"description", skill.description}, {"path", path}});
    text += fmt::format("- {}: {}\n", path, skill.description);
  }
  if (!skills.empty()) layout.files["/run/paddock/skills/README.md"] = text;
  return table;
}

void add_service_files(const policy::Profile& profile, jail::Layout& layout) {
  JsonObject servers;
  if (!profile.integrations.permitted().empty()) {
    servers["services"] = {{"type", "http"}, {"url", mcp_url}};
    add_client(profile.integrations, layout);
  }
  // It is there even if it lists nothing, so that a command line can always name it.
  layout.files["/run/paddock/mcp.json"] = to_text(JsonObject{{"mcpServers", std::move(servers)}});
}

StringMap service_blanks(const policy::Profile& profile) {
  const Duration patience = profile.oversight.approval_timeout + 1min;
  return {{"@SERVICES_GUIDE@", std::string(guide)},
          {"@SERVICES_TIMEOUT_MS@", std::to_string(patience / 1ms)},
          {"@SERVICES_TIMEOUT_S@", std::to_string(patience / 1s)},
          {"@SERVICES_URL@", to_quoted(mcp_url)}};
}

}  // namespace paddock::plan
