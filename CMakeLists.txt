cmake_minimum_required(VERSION 3.25)
project(paddock VERSION 0.1.0 LANGUAGES CXX)

option(PADDOCK_TESTS "Build the tests" OFF)
option(PADDOCK_WERROR "Treat warnings as errors" OFF)
option(PADDOCK_UNITY "Compile the files of a folder together, which takes a third of the time" ON)
set(PADDOCK_SANITIZER "" CACHE STRING "address or thread, with Clang and the tests")

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/schema.cmake)
include(cmake/unity.cmake)


add_subdirectory(src)
include(cmake/packaging.cmake)

if(PADDOCK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
