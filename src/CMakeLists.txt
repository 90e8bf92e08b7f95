# Each folder is one library made of all its .cpp files, and a subfolder is a further unit of that
# library. scripts/check-layers holds their order.
function(paddock_folder name)
  file(GLOB_RECURSE parts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${name}/*.cpp)
  list(TRANSFORM parts REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES parts)
  add_library(paddock_${name} STATIC)
  foreach(part IN LISTS parts)
    file(GLOB sources ${part}/*.cpp)
    string(REPLACE / _ unit ${part})
    paddock_units(units ${unit} ${sources})
    target_sources(paddock_${name} PRIVATE ${units})
  endforeach()
  target_include_directories(paddock_${name} PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(paddock_${name} PUBLIC ${ARGN})
endfunction()

# Presets ship inside the binary.
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/presets/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
foreach(preset IN LISTS presets)
  get_filename_component(name ${preset} NAME_WE)
  file(READ ${preset} text)
  string(APPEND preset_entries "{\"${name}\", R\"preset(${text})preset\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/presets.inc CONTENT "@preset_entries@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/prices.toml)
file(READ ${PROJECT_SOURCE_DIR}/config/prices.toml text)
file(CONFIGURE OUTPUT generated/prices.inc CONTENT "R\"prices(@text@)prices\"\n" @ONLY)
set(run_by_host_tools ${PROJECT_SOURCE_DIR}/config/run-by-host-tools.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${run_by_host_tools})
file(READ ${run_by_host_tools} text)
file(CONFIGURE OUTPUT generated/run_by_host_tools.inc CONTENT "R\"list(@text@)list\"\n" @ONLY)
set(windowed_programs ${PROJECT_SOURCE_DIR}/config/windowed-programs.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${windowed_programs})
file(READ ${windowed_programs} text)
file(CONFIGURE OUTPUT generated/windowed_programs.inc CONTENT "R\"list(@text@)list\"\n" @ONLY)

# So does the dashboard.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB assets CONFIGURE_DEPENDS ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  get_filename_component(name ${asset} NAME)
  file(READ ${asset} text)
  string(APPEND asset_entries "{\"/${name}\", R\"asset(${text})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/web.inc CONTENT "@asset_entries@" @ONLY)

# And the programs that run cells of code in a jail.
set(kernels ${PROJECT_SOURCE_DIR}/kernels)
file(GLOB programs CONFIGURE_DEPENDS ${kernels}/*.py ${kernels}/*.js ${kernels}/*.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs})
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME)
  file(READ ${program} text)
  string(APPEND program_entries "{\"${name}\", R\"program(${text})program\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/kernels.inc CONTENT "@program_entries@" @ONLY)

file(CONFIGURE OUTPUT generated/version.h @ONLY CONTENT
     "#pragma once\nnamespace paddock {\ninline constexpr const char* version = \"@PROJECT_VERSION@\";\n}\n")

paddock_folder(base Boost::json Boost::url fmt::fmt OpenSSL::Crypto simdjson::simdjson
               Threads::Threads)

paddock_folder(contract paddock_base)

paddock_folder(policy paddock_contract tomlplusplus::tomlplusplus PkgConfig::re2)
paddock_folder(store paddock_contract PkgConfig::sqlite PkgConfig::zstd)
paddock_folder(http paddock_base OpenSSL::SSL PkgConfig::nghttp2 PkgConfig::zlib PkgConfig::brotli
               PkgConfig::zstd)
target_include_directories(paddock_http SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

paddock_folder(profiles paddock_contract paddock_policy PkgConfig::yaml)
paddock_folder(config paddock_profiles)
target_link_libraries(paddock_config PRIVATE ${time_zones})

paddock_folder(jail paddock_base PkgConfig::seccomp PkgConfig::cap PkgConfig::nl)
paddock_folder(egress paddock_profiles paddock_store paddock_http resolv)
paddock_folder(llmproxy paddock_config paddock_store paddock_http)
paddock_folder(mcp paddock_policy paddock_store paddock_http)
paddock_folder(workspace paddock_contract PkgConfig::sqlite PkgConfig::zstd PkgConfig::zlib)
target_include_directories(paddock_workspace SYSTEM PRIVATE ${git2_INCLUDE_DIRS})

paddock_folder(secrets paddock_policy paddock_workspace)
paddock_folder(backup paddock_store paddock_workspace)

paddock_folder(sandbox paddock_config paddock_store paddock_jail)

paddock_folder(approvals paddock_sandbox paddock_egress)
paddock_folder(plan paddock_sandbox paddock_egress paddock_secrets)
paddock_folder(s3 paddock_sandbox paddock_egress)

paddock_folder(checkpoints paddock_plan)
paddock_folder(pipeline paddock_s3 paddock_llmproxy paddock_mcp)

paddock_folder(session paddock_approvals paddock_checkpoints paddock_pipeline)
paddock_folder(supervisor paddock_session)

paddock_folder(operations paddock_supervisor)
paddock_folder(snapshots paddock_supervisor)
paddock_folder(transfer paddock_supervisor)

paddock_folder(audit paddock_sandbox paddock_egress)
paddock_folder(triggers paddock_supervisor)
target_include_directories(paddock_triggers SYSTEM PRIVATE ${md4c_INCLUDE_DIRS})

paddock_folder(api paddock_audit paddock_operations paddock_snapshots paddock_transfer
               paddock_triggers)
target_include_directories(paddock_api SYSTEM PRIVATE ${md4c_INCLUDE_DIRS})

paddock_folder(e2b paddock_api)

paddock_folder(server paddock_e2b)
paddock_folder(cli paddock_llmproxy paddock_config paddock_store paddock_http paddock_jail paddock_secrets
               paddock_backup CLI11::CLI11)

add_executable(paddock main.cpp)
# The loader seeks each symbol in this order, and these three have most of them. That saves a
# millisecond of every start.
target_link_libraries(paddock PRIVATE -Wl,--push-state,--no-as-needed OpenSSL::Crypto stdc++
                      PkgConfig::sqlite -Wl,--pop-state)
target_link_libraries(paddock PRIVATE paddock_cli paddock_server)
set_target_properties(paddock PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# It runs in the build, and is not installed; see cmake/packaging.cmake.
file(GLOB describe_sources CONFIGURE_DEPENDS describe/*.cpp)
paddock_units(describe_units describe ${describe_sources})
add_executable(paddock_describe ${describe_units})
target_link_libraries(paddock_describe PRIVATE paddock_cli)

include(GNUInstallDirs)
install(TARGETS paddock)
