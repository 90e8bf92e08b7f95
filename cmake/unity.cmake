# paddock_units(RESULT NAME SOURCE...) gives the files to compile in place of a folder's sources.
#
# Most of the time that one source takes goes on the headers and templates that it shares with its
# neighbours, so they are compiled as one unit. Names in anonymous namespaces must therefore differ
# within a folder. CMake's own UNITY_BUILD writes absolute paths, which would keep two clones from
# sharing a compiler cache.
function(paddock_units result name)
  if(NOT PADDOCK_UNITY)
    set(${result} ${ARGN} PARENT_SCOPE)
    return()
  endif()
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(APPEND includes "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/units/${name}.cpp)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@" @ONLY)
  set(${result} ${unit} PARENT_SCOPE)
endfunction()

if(PADDOCK_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It takes every included file for a header, where a member of a local type would be a mistake.
  add_compile_options(-Wno-subobject-linkage)
endif()
