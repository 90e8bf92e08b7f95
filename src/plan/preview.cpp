#include "plan/preview.h"

#include "base/files.h"
#include "profiles/loader.h"

namespace paddock::plan {
namespace {

using MountKind = jail::Mount::Kind;

std::string access_of(const jail::Mount& mount) {
  if (mount.kind == MountKind::Mask) return mount.source.empty() ? "hidden" : "masked";
  if (mount.kind == MountKind::Link) return "link";
  return mount.writable ? "write" : "read";
}

std::string reason_for(const jail::Mount& mount, const StringMap& why) {
  if (mount.kind == MountKind::Mask && !mount.source.empty())
    return "placeholders stand for its secrets";
  if (const auto found = why.find(mount.target); found != why.end()) return found->second;
  if (mount.kind == MountKind::Mask) return "kept from the agent";
  for (std::string path = mount.target; path != "/"; path = parent_of(path)) {
    if (const auto found = why.find(path); found != why.end()) return found->second;
  }
  return mount.personal && !is_within(mount.target, "/run/paddock") ? "the command needs it" : "";
}

// Each rule with the first layer that has it.
std::vector<contract::Grant> network_of(const Sandbox& sandbox) {
  std::vector<contract::Grant> grants;
  std::set<std::string> seen;
  const auto all = profiles::layers_from_json(sandbox.layers);
  std::vector<policy::Layer> layers;
  for (const policy::Layer& layer : all ? *all : std::vector<policy::Layer>()) {
    layers.push_back(layer);
    const auto profile = policy::combine(layers);
    if (!profile) continue;  // it needs a later layer, which then gets the credit
    const auto add = [&](const std::string& what) {
      if (seen.insert(what).second) grants.push_back({what, layer.name});
    };
    const policy::Network& network = profile->network;
    for (const policy::Rule& rule : network.allow) add("allow " + rule.text());
    for (const policy::Rule& rule : network.ask) add("ask " + rule.text());
    for (const policy::Rule& rule : network.deny) add("deny " + rule.text());
    for (const policy::PushRule& push : profile->pushes) add("push to " + push.repository.text());
    for (const std::uint16_t port : network.forward) add(fmt::format("forward {}", port));
  }
  return grants;
}

contract::Grant use_of(const std::string& name, const policy::Credential& rules) {
  Strings hosts;
  for (const policy::Rule& host : rules.hosts) hosts.push_back(host.text());
  return {name, hosts.empty() ? "goes nowhere" : "goes to " + join(hosts, ", ")};
}

}  // namespace

contract::Preview preview_of(const Sandbox& sandbox, const Plan& plan, const egress::Vault& vault) {
  contract::Preview preview{.network = network_of(sandbox),
                            .environment = plan.command.environment,
                            .notices = plan.notices};
  preview.notices.insert(preview.notices.end(), plan.notices_once.begin(), plan.notices_once.end());
  for (const jail::Mount& mount : plan.spec.mounts)
    preview.files.push_back({mount.target, access_of(mount), reason_for(mount, plan.why)});
  for (const auto& [name, credential] : vault) {
    if (credential.in_use) preview.credentials.push_back(use_of(name, credential.rules));
  }
  for (const secrets::FoundKey& found : plan.masks.keys)
    preview.credentials.push_back(use_of(found.file + ":" + found.key.name, found.key.use));
  return preview;
}

}  // namespace paddock::plan
