#include "e2e/harness/scripted.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"
#include "e2e/harness/world.h"

namespace paddock::e2e {
namespace {

constexpr unsigned usual_seconds = 280;
constexpr unsigned slow_seconds = 2400;
constexpr size_t shown_bytes = 6000;

// prelude.sh says what these are.
StringMap environment_in(const World& world, const Case& test) {
  return {{"PATH", world.scratch + "/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
          {"HOME", world.scratch + "/home"},
          {"PADDOCK_HOME", world.scratch + "/state"},
          {"SSL_CERT_FILE", world.scratch + "/cert.pem"},
          {"SCRATCH", world.scratch},
          {"KEY", "sk-ant-api03-made-up-0f3a9c1e7b5d4a68-not-a-real-key"},
          {"AGENTS", world.scratch + "/home/tools/node_modules"},
          {"TOOLS", world.scratch + "/conda"},
          {"DATA", world.scratch + "/data"},
          {"SOURCE", world.scratch + "/source"},
          {"RESULTS", world.scratch + "/results"},
          {"OWNER", fmt::format("{}:{}", world.uid, world.gid)},
          {"HAS_CGROUPS", world.has_cgroups ? "true" : "false"},
          {"TIER", test.full ? "full" : "quick"}};
}

enum class Rights : std::uint8_t { OfTheWorld, OfTheUser };

pid_t start_bash(const World& world, const Case& test, Rights rights, Strings arguments) {
  const pid_t child = fork();
  if (child != 0) return child;
  const std::string output = world.scratch + "/results/output";
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open(output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  close_range(3, ~0U, 0);
  for (int number = 1; number < NSIG; ++number) ignore(signal(number, SIG_DFL));
  if (rights == Rights::OfTheUser) {
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    if (world.uid != geteuid() &&
        (setgroups(0, nullptr) != 0 || setgid(world.gid) != 0 || setuid(world.uid) != 0)) {
      _exit(99);
    }
  }
  if (setsid() < 0 || chdir((world.scratch + "/home/project").c_str()) != 0) _exit(99);
  alarm(test.slow ? slow_seconds : usual_seconds);
  arguments.insert(arguments.begin(), "bash");
  execve("/bin/bash", c_array(arguments).data(),
         c_array(environment_entries(environment_in(world, test))).data());
  _exit(99);
}

// Where the full tier keeps the programs from conda-forge.
std::string conda_folder() {
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  return (cache.empty() ? environment_variable("HOME") + "/.cache" : cache) + "/paddock-tools";
}

Status run_scripts(const World& world, const Case& test) {
  ASSIGN(const std::string source, real_path("."));
  ASSIGN(const std::string self, real_path("/proc/self/exe"));
  const std::string build = parent_of(parent_of(self));
  TRY(make_private_folders(world.scratch + "/home/project"));
  TRY(make_private_folders(world.scratch + "/results"));
  const Strings furnish{source + "/tests/e2e/harness/furnish", source, build, conda_folder(),
                        environment_variable("PADDOCK_TESTED")};
  ASSIGN(const int furnished, wait_for(start_bash(world, test, Rights::OfTheWorld, furnish)));
  if (furnished != 0) return fail("the world could not be furnished");

  const std::string scripts = world.scratch + "/source/tests/e2e/harness/";
  const std::string file = world.scratch + "/source/" + test.file;
  start_bash(world, test, Rights::OfTheWorld, {scripts + "arranger", file});
  const Strings run{scripts + "run", file, test.suite, test.name};
  ASSIGN(const int code, wait_for(start_bash(world, test, Rights::OfTheUser, run)));
  if (code == 128 + SIGALRM) return fail("the test ran out of time");
  if (code != 0) return fail("the test's script ended with {}", code);
  return done;
}

std::string text_at(const World& world, const std::string& name) {
  const auto text = read_file(world.scratch + name, 256 * mib);
  return text ? *text : "";
}

void show_end(std::string_view title, std::string_view text) {
  if (text.empty()) return;
  const size_t left_out = text.size() - std::min(text.size(), shown_bytes);
  std::cout << "--- " << title << (left_out > 0 ? ", its end" : "") << '\n'
            << printable(text.substr(left_out), "\n\t") << '\n';
}

// Each failure is a line with its file, a line with its number, and a message that ends in a NUL.
bool report_failures(const World& world) {
  const Strings records = split(text_at(world, "/results/failures"), std::string_view("\0", 1));
  for (const std::string& record : records) {
    const size_t first = record.find('\n');
    const size_t second = record.find('\n', first + 1);
    ADD_FAILURE_AT(record.substr(0, first).c_str(), std::stoi(record.substr(first + 1)))
        << printable(record.substr(second + 1), "\n\t");
  }
  return !records.empty();
}

// A test's files in $RESULTS/kept, such as pictures, are put beside the test program.
void keep_files(const World& world) {
  const std::string folder = parent_of(*real_path("/proc/self/exe"));
  for (const std::string& name : list_folder(world.scratch + "/results/kept")) {
    EXPECT_TRUE(
        replace_file(join_path(folder, name), text_at(world, "/results/kept/" + name), 0644));
  }
}

}  // namespace

void ScriptedTest::TestBody() {
  if (case_.as_root && geteuid() != 0)
    GTEST_SKIP() << "only root can test the jails that root starts";
  bool explained = false;
  std::string skipped;
  std::string output;
  std::string daemon_log;
  std::cout.flush();
  const Status outcome = visit_world(
      case_.as_root, [&](const World& world) { return run_scripts(world, case_); },
      [&](const World& world) {
        explained = report_failures(world);
        skipped = text_at(world, "/results/skipped");
        output = text_at(world, "/results/output");
        daemon_log = text_at(world, "/state/daemon.log");
        std::cout << text_at(world, "/results/figures");
        keep_files(world);
      });
  if (!outcome && !explained) {
    ADD_FAILURE_AT(case_.file.c_str(), case_.line) << outcome.error().message;
  }
  if (HasFailure()) {
    show_end("the test's output", output);
    show_end("the daemon's log", daemon_log);
  } else if (!skipped.empty()) {
    GTEST_SKIP() << skipped;
  }
}

}  // namespace paddock::e2e
