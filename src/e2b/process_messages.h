#pragma once

#include "contract/fields.h"

// The requests of envd's service process.Process.

namespace paddock::e2b::process {

using contract::Fields;

struct Config {
  std::string cmd;
  Strings args;
  StringMap envs;
  std::string cwd;

  Fields fields() { return {FIELD(cmd).required(), FIELD(args), FIELD(envs), FIELD(cwd)}; }
};

struct Size {
  std::uint16_t cols = 0;
  std::uint16_t rows = 0;

  Fields fields() { return {FIELD(cols), FIELD(rows)}; }
};

struct Pty {
  Size size;

  Fields fields() { return {FIELD(size)}; }
};

struct Start {
  Config process;
  std::optional<Pty> pty;
  std::string tag;
  bool has_stdin = true;

  Fields fields() {
    return {FIELD(process).required(), FIELD(pty), FIELD(tag), FIELD(has_stdin).called("stdin")};
  }
};

struct Selector {
  std::int64_t pid = 0;
  std::string tag;

  Fields fields() { return {FIELD(pid), FIELD(tag)}; }
};

struct Choice {
  Selector process;

  Fields fields() { return {FIELD(process).required()}; }
};

// One of the two, in base64.
struct Input {
  std::string piped;
  std::string typed;

  Fields fields() { return {FIELD(piped).called("stdin"), FIELD(typed).called("pty")}; }
};

struct SendInput : Choice {
  Input input;

  Fields fields() { return contract::extended(Choice::fields(), {FIELD(input).required()}); }
};

struct SendSignal : Choice {
  Json signal;  // a name or a number

  Fields fields() { return contract::extended(Choice::fields(), {FIELD(signal).required()}); }
};

struct Update : Choice {
  Pty pty;

  Fields fields() { return contract::extended(Choice::fields(), {FIELD(pty).required()}); }
};

}  // namespace paddock::e2b::process
