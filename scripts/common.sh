# shellcheck shell=bash
# Shared by the scripts beside it, which source it.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

# Memory bounds how many compilers can run, as well as the cores do.
build_jobs() {
  local jobs memory_jobs
  jobs=$(nproc)
  memory_jobs=$(awk '/^MemTotal/ { print int($2 / 1000000) + 1 }' /proc/meminfo)
  echo "$((jobs < memory_jobs ? jobs : memory_jobs))"
}

# Configures build/ with any CMake options given, and builds. The quickstart and the tests compile
# alike, so one's build serves the other. Only in CI is a warning an error.
build() {
  cmake -S "$root" -B "$root/build" -G Ninja --log-level=WARNING -DPADDOCK_WERROR="${CI:+ON}" "$@" >&2
  cmake --build "$root/build" -j "$(build_jobs)" >&2
}

# build_sanitized address|thread TARGET..., in build/address or build/thread.
build_sanitized() {
  need_build_packages
  need_packages libgtest-dev libgmock-dev clang-19 libclang-rt-19-dev llvm-19 mold
  cmake -S "$root" -B "$root/build/$1" -G Ninja --log-level=WARNING -DPADDOCK_TESTS=ON \
    -DPADDOCK_SANITIZER="$1" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold >&2
  cmake --build "$root/build/$1" -j "$(build_jobs)" --target "${@:2}" >&2
}

# run_tests BUILD_FOLDER CTEST_ARGUMENT... ends with the reason for each test that was skipped.
run_tests() {
  local outcome=0
  # Many tests spend their time waiting, so more run at once than there are cores.
  "$root/scripts/with-user-namespaces" ctest --test-dir "$1" -j "$(($(nproc) + 2))" \
    --output-on-failure --no-tests=error "${@:2}" || outcome=$?
  "$root/scripts/name-skips" "$1/Testing/Temporary/LastTest.log" || outcome=$?
  return "$outcome"
}
