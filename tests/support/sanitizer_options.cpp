// Linked into a sanitized binary. The daemon and the launcher are started with an empty
// environment, so their options cannot come from there. scripts/test-sanitizers reads the reports.

#define REPORTS "log_path=/var/tmp/paddock-sanitizer-reports/report"

extern "C" {

// The daemon ends without destroying its tasks. The soak test looks for what it leaks while it
// runs.
[[gnu::visibility("default")]] const char* __asan_default_options() {
  return REPORTS ":detect_leaks=0:quarantine_size_mb=32";
}

[[gnu::visibility("default")]] const char* __ubsan_default_options() {
  return REPORTS ":print_stacktrace=1";
}

[[gnu::visibility("default")]] const char* __tsan_default_options() {
  return REPORTS ":report_thread_leaks=0:atexit_sleep_ms=0:die_after_fork=0";
}
}
