#include "llmproxy/dialect.h"

#include <array>

#include "llmproxy/dialects/anthropic.h"
#include "llmproxy/dialects/gemini.h"
#include "llmproxy/dialects/openai_chat.h"
#include "llmproxy/dialects/openai_responses.h"

namespace paddock::llmproxy {
namespace {

std::array<const Dialect*, 4> dialects() {
  return {&anthropic_dialect(), &openai_chat_dialect(), &openai_responses_dialect(),
          &gemini_dialect()};
}

}  // namespace

const Dialect* dialect_for_path(std::string_view path) {
  for (const Dialect* dialect : dialects()) {
    if (dialect->operation(path) != Operation::Other) return dialect;
  }
  return nullptr;
}

const Dialect* dialect_named(std::string_view name) {
  for (const Dialect* dialect : dialects()) {
    if (dialect->name() == name) return dialect;
  }
  return nullptr;
}

}  // namespace paddock::llmproxy
