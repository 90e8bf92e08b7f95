#include "e2e/harness.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/process.h"

namespace paddock::e2e {
namespace {

constexpr unsigned script_seconds = 240;

[[noreturn]] void become_script(const std::string& script, bool privileged,
                                const std::string& output) {
  const World& w = world();
  const int flags = O_WRONLY | O_CREAT | O_APPEND;
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open((output + ".out").c_str(), flags, 0666), STDOUT_FILENO);
  dup2(open((output + ".err").c_str(), flags, 0666), STDERR_FILENO);
  close_range(3, ~0U, 0);
  for (int number = 1; number < NSIG; ++number) ignore(signal(number, SIG_DFL));
  if (!privileged) prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
  if (!privileged && w.uid != geteuid() &&
      (setgroups(0, nullptr) != 0 || setgid(w.gid) != 0 || setuid(w.uid) != 0)) {
    _exit(99);
  }
  const Strings environment =
      environment_entries({{"PATH", w.scratch + "/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                           {"HOME", w.scratch + "/home"},
                           {"PADDOCK_HOME", w.scratch + "/state"},
                           {"SSL_CERT_FILE", w.scratch + "/cert.pem"},
                           {"SCRATCH", w.scratch},
                           {"KEY", std::string(real_key)},
                           {"AGENTS", w.scratch + "/home/tools/node_modules"},
                           {"TOOLS", w.scratch + "/conda"},
                           {"SOURCE", w.scratch + "/source"}});
  const std::string prelude = *read_file(w.source + "/tests/e2e/prelude.sh", 1U << 20U);
  if (setsid() < 0 || chdir((w.scratch + "/home/project").c_str()) != 0) _exit(99);
  alarm(script_seconds);
  execve("/bin/bash", c_array({"bash", "-c", prelude + script}).data(),
         c_array(environment).data());
  _exit(99);
}

Outcome run_script(const std::string& script, bool privileged) {
  static int count = 0;
  const std::string output = fmt::format("{}/output/{}", world().scratch, ++count);
  const pid_t child = fork();
  if (child == 0) become_script(script, privileged, output);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          *read_file(output + ".out", 1U << 28U), *read_file(output + ".err", 1U << 28U)};
}

// Where scripts/test puts the programs from conda-forge.
std::string conda_folder() {
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  return (cache.empty() ? environment_variable("HOME") + "/.cache" : cache) + "/paddock-tools";
}

}  // namespace

World& world() {
  static World the_world;
  return the_world;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  const auto log = read_file(world().scratch + "/state/daemon.log", 1U << 20U);
  return stream << "exit code " << outcome.code << "\n--- stdout\n"
                << shorten(outcome.out, 6000) << "\n--- stderr\n"
                << shorten(outcome.err, 6000) << "\n--- daemon\n"
                << (log ? shorten(*log, 2000) : "");
}

void EndToEnd::SetUp() {
  if (!world().available) GTEST_SKIP() << "only root can test the jails that root starts";
  ASSERT_FALSE(exists(world().scratch + "/home")) << "run one test a process, as CTest does";
  for (const char* folder : {"/home/project", "/output"}) {
    ASSERT_TRUE(make_private_folders(world().scratch + folder));
  }
  arrange(fmt::format("furnish {} {} {}:{} {} {}", shell_quote(world().source),
                      shell_quote(world().build), world().uid, world().gid,
                      shell_quote(conda_folder()),
                      shell_quote(environment_variable("PADDOCK_TESTED"))));
  ok("git init -q .");
}

Outcome EndToEnd::sh(const std::string& script) {
  return run_script(script, false);
}

std::string EndToEnd::ok(const std::string& script) {
  const Outcome outcome = sh("strict\n" + script);
  EXPECT_EQ(outcome.code, 0) << outcome;
  return outcome.out;
}

Outcome EndToEnd::jailed(const std::string& script, const std::string& options) {
  Outcome outcome = sh(fmt::format("paddock run {} -- bash -c {}", options, shell_quote(script)));
  if (outcome.err.starts_with("paddock: the defaults of"))
    outcome.err.erase(0, outcome.err.find('\n') + 1);
  return outcome;
}

void EndToEnd::arrange(const std::string& script) {
  const Outcome outcome = run_script("strict\n" + script, true);
  ASSERT_EQ(outcome.code, 0) << outcome;
}

bool EndToEnd::has_conda_tools() {
  return exists(world().scratch + "/conda/.installed");
}

void EndToEnd::start_upstream() {
  arrange("start_upstream");
}

}  // namespace paddock::e2e
