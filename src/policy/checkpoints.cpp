#include "policy/checkpoints.h"

#include "policy/fields.h"

namespace paddock::policy {
namespace {

// Those whose names are common for sources too count only at the top of the project.
Strings usually_excluded() {
  return split(
      "node_modules/ .venv/ venv/ __pycache__/ .mypy_cache/ .pytest_cache/ .ruff_cache/ .tox/ "
      ".gradle/ .next/ .nuxt/ .turbo/ .terraform/ /build/ /dist/ /target/",
      " ");
}

std::string bare(const std::string& pattern) {
  return join(split(pattern, "/"), "/");
}

Strings without_included(Strings patterns, const Strings& include) {
  for (const std::string& kept : include)
    std::erase_if(patterns, [&](const std::string& one) { return bare(one) == bare(kept); });
  return patterns;
}

}  // namespace

Strings Checkpointing::rebuildable() const {
  return without_included(usually_excluded(), include);
}

Strings Checkpointing::unwanted() const {
  return without_included(exclude, include);
}

Strings Checkpointing::excluded() const {
  Strings patterns = rebuildable();
  for (std::string& pattern : unwanted()) patterns.push_back(std::move(pattern));
  return patterns;
}

void read_checkpointing(TomlTable& table, Checkpointing& settings) {
  table.flag("enabled", settings.enabled);
  table.list("exclude", into(settings.exclude));
  table.list("include", into(settings.include));
  table.list("state", [&](const std::string& text) -> Status {
    ASSIGN(const std::string path, home_path(text));
    return into(settings.state)(path);
  });
  std::optional<std::int64_t> size;
  table.size("max_size", size);
  settings.max_size = size.value_or(settings.max_size);
}

}  // namespace paddock::policy
