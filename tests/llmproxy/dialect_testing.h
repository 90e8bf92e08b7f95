#pragma once

#include "llmproxy/dialect.h"
#include "support/testing.h"

namespace paddock::store {

inline void PrintTo(const Usage& usage, std::ostream* out) {
  *out << fmt::format(
      "input {}, output {}, read {}, written {} ({} for 1h), reasoning {}, searches {}",
      usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_1h,
      usage.reasoning, usage.web_searches);
}

}  // namespace paddock::store

namespace paddock::llmproxy {

// Reads a stream, cut into pieces of one size, as the proxy does.
inline Result<store::Reply> assemble(const Dialect& dialect, std::string_view stream,
                                     size_t piece_size = 7) {
  http::SseSplitter splitter;
  const auto assembler = dialect.new_assembler(false);
  bool may_end = false;
  for (size_t at = 0; at < stream.size(); at += piece_size) {
    splitter.feed(stream.substr(at, piece_size));
    while (const auto event = splitter.next()) {
      ASSIGN(const Progress progress, assembler->take(*event));
      if (progress == Progress::Complete) return assembler->finish();
      may_end = may_end || progress != Progress::Open;
    }
  }
  if (!may_end) return fail("the stream did not end");
  return assembler->finish();
}

inline std::string data_events(const Strings& events) {
  std::string stream;
  for (const std::string& data : events) stream += fmt::format("data: {}\n\n", data);
  return stream;
}

inline Result<Progress> take(ReplyAssembler& assembler, std::string data) {
  return assembler.take({.data = std::move(data)});
}

}  // namespace paddock::llmproxy
