find_package(GTest 1.12 REQUIRED)
include(GoogleTest)

# Tests gain little from optimisation, and compile in half the time without it.
add_compile_options(-O0 "SHELL:-U _FORTIFY_SOURCE")
include_directories(.)

set(unit_sources)
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    paddock_units(units ${folder}_tests ${sources})
    list(APPEND unit_sources ${units})
  endif()
endforeach()

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
list(FILTER fuzz_sources EXCLUDE REGEX "/(main|[^/]*_test)\\.cpp$")
paddock_units(fuzz_units fuzz ${fuzz_sources})
add_library(fuzz_targets OBJECT ${fuzz_units})
# These two are for sanitized builds, and are compiled in every other so that they are linted.
add_library(fuzz_main OBJECT fuzz/main.cpp)
add_library(sanitizer_options OBJECT support/sanitizer_options.cpp)
target_link_libraries(fuzz_targets PUBLIC paddock_e2b paddock_egress paddock_jail paddock_llmproxy paddock_mcp
                      paddock_workspace)
target_link_libraries(fuzz_main PUBLIC paddock_base)
if(PADDOCK_SANITIZER)
  target_link_libraries(paddock PRIVATE sanitizer_options)
endif()
if(PADDOCK_SANITIZER STREQUAL address)
  # With these files of transfer/ and e2b/, the fuzzer needs none of the rest.
  add_executable(fuzzer ${PROJECT_SOURCE_DIR}/src/transfer/archive.cpp
                 ${PROJECT_SOURCE_DIR}/src/transfer/sync_head.cpp
                 ${PROJECT_SOURCE_DIR}/src/e2b/envelopes.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets fuzz_main -fsanitize=fuzzer)
endif()

add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE fuzz_targets paddock_server paddock_cli GTest::gmock_main)
# Tests find the tree from their working folder, so that no path of a clone is compiled in.
gtest_discover_tests(unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 120)

add_executable(probe e2e/probe.cpp)

file(GLOB harness_sources CONFIGURE_DEPENDS e2e/harness/*.cpp)
paddock_units(harness_units harness ${harness_sources})
add_executable(e2e_tests ${harness_units})
target_link_libraries(e2e_tests PRIVATE paddock_base PkgConfig::cap PkgConfig::re2 GTest::gtest)
add_dependencies(e2e_tests paddock probe described)
# The program is asked for its tests when it has been linked, so a changed script links it again.
file(GLOB e2e_scripts CONFIGURE_DEPENDS e2e/*_test.sh)
set_target_properties(e2e_tests PROPERTIES LINK_DEPENDS "${e2e_scripts}")
gtest_discover_tests(e2e_tests TEST_FILTER -full.* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
gtest_discover_tests(e2e_tests TEST_FILTER full.* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     PROPERTIES LABELS full)

add_test(NAME Packaging.Install COMMAND bash tests/packaging/install_test.sh ${PROJECT_BINARY_DIR}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
file(GLOB script_tests CONFIGURE_DEPENDS scripts/*_test.sh)
foreach(script IN LISTS script_tests)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME Scripts.${name} COMMAND bash ${script} ${PROJECT_BINARY_DIR}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
