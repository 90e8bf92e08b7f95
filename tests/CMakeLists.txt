find_package(GTest REQUIRED)
include(GoogleTest)

# Tests gain little from optimisation, and compile in half the time without it.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
include_directories(.)

file(GLOB unit_sources CONFIGURE_DEPENDS */*_test.cpp)
list(FILTER unit_sources EXCLUDE REGEX "/tests/e2e/")
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE paddock_api paddock_cli GTest::gmock_main)
# Tests find the tree from their working folder, so that no path of a clone is compiled in.
gtest_discover_tests(unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 120)

add_executable(probe e2e/probe.cpp)

file(GLOB e2e_sources CONFIGURE_DEPENDS e2e/*_test.cpp)
add_executable(e2e_tests ${e2e_sources} e2e/harness.cpp e2e/main.cpp)
target_link_libraries(e2e_tests PRIVATE paddock_base PkgConfig::cap GTest::gmock)
add_dependencies(e2e_tests paddock probe)
# Third-party tools are slow to start, and meet the same proxy whoever started their jail.
gtest_discover_tests(e2e_tests TEST_PREFIX root. EXTRA_ARGS --as=root
                     TEST_FILTER -Slow*:Picture.*:Agents.*:Aws.*:Tools.*:Presets.*:Protocols.*:Oauth.*:Metering.*:Conversations.*:ToolGate*:Mcp*:Dashboard*:Orchestrator*:Shipping*:Storage*:Fork*:Replay*:Integrations.*:Transfer*
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 300)
# A service is set up by root, and has ordinary users of its own. Slow is for scripts/test-slow.
gtest_discover_tests(e2e_tests TEST_PREFIX user. EXTRA_ARGS --as=user
                     TEST_FILTER -Slow*:Picture.*:Service.*:Team.*:*.AService*
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 300)

add_test(NAME Packaging.Install COMMAND bash tests/packaging/install_test.sh ${PROJECT_BINARY_DIR}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME Scripts.CheckLayers COMMAND bash tests/scripts/check_layers_test.sh
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
