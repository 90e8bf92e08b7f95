#include "jail/usage.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include "base/files.h"

namespace paddock::jail {
namespace {

// The words after the last `marker` of a file under /proc.
Strings words_after(const std::string& file, std::string_view marker) {
  const auto text = read_file(file, 65536);
  const size_t at = text ? text->rfind(marker) : std::string::npos;
  return at == std::string::npos ? Strings() : split(text->substr(at + marker.size()), " \n");
}

// A thread that has run and sleeps again has been switched out once more.
std::int64_t pulse_of(const std::string& process) {
  constexpr std::string_view heading = "voluntary_ctxt_switches:\t";
  std::int64_t sum = 0;
  for (const std::string& file : expand_glob("/proc/" + process + "/task/*/status")) {
    const Strings words = words_after(file, "\nState:\t");
    const auto switches = std::ranges::find_if(
        words, [&](const std::string& word) { return word.starts_with(heading); });
    if (switches == words.end() || words[0] == "R" || words[0] == "D") return -1;
    sum += parse_number(switches->substr(heading.size())).value_or(0);
  }
  return sum;
}

struct Processes {
  std::int64_t ticks = 0;
  std::int64_t pages = 0;
  std::int64_t count = 0;
};

Processes sum_processes() {
  constexpr size_t user_time = 11;  // then system time, and the same for reaped children
  constexpr size_t resident_pages = 21;
  Processes sum;
  for (const std::string& name : list_folder("/proc")) {
    if (!parse_number(name)) continue;
    const Strings fields = words_after("/proc/" + name + "/stat", ")");
    // Init's own time is spent on this.
    for (size_t i = user_time + (name == "1" ? 2 : 0); i < user_time + 4 && i < fields.size();
         ++i) {
      sum.ticks += parse_number(fields[i]).value_or(0);
    }
    if (name == "1" || fields.size() <= resident_pages) continue;
    sum.pages += parse_number(fields[resident_pages]).value_or(0);
    ++sum.count;
  }
  return sum;
}

}  // namespace

std::int64_t count_moving_threads() {
  std::int64_t count = 0;
  for (const std::string& file : expand_glob("/proc/[0-9]*/task/*/stat")) {
    const Strings fields = words_after(file, ")");
    const bool moves = !fields.empty() && (fields[0] == "R" || fields[0] == "D");
    if (moves && !file.starts_with("/proc/1/")) ++count;
  }
  return count;
}

JsonObject observe_activity() {
  JsonObject pulses;
  std::optional<std::int64_t> oldest;
  for (const std::string& name : list_folder("/proc")) {
    const std::int64_t process = parse_number(name).value_or(0);
    const Strings fields = process > 1 ? words_after("/proc/" + name + "/stat", ")") : Strings();
    if (fields.empty() || fields[0] == "Z") continue;
    pulses[name] = pulse_of(name);
    oldest = std::min(oldest.value_or(process), process);
  }
  const auto program = read_link(fmt::format("/proc/{}/exe", oldest.value_or(0)));
  return {{"pulses", std::move(pulses)}, {"program", program.value_or("")}};
}

JsonObject measure_usage() {
  std::uint64_t temporary = 0;
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm"}) {
    struct statvfs info{};
    if (statvfs(folder, &info) == 0) temporary += (info.f_blocks - info.f_bfree) * info.f_frsize;
  }
  const Strings loopback = words_after("/proc/net/dev", "lo:");
  const Processes sum = sum_processes();
  return {{"cpu_ms", sum.ticks * 1000 / sysconf(_SC_CLK_TCK)},
          {"network_bytes", loopback.empty() ? 0 : parse_number(loopback[0]).value_or(0)},
          {"temporary_bytes", temporary},
          {"memory_bytes", sum.pages * sysconf(_SC_PAGESIZE)},
          {"processes", sum.count}};
}

}  // namespace paddock::jail
