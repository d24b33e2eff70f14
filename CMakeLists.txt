cmake_minimum_required(VERSION 3.20)
project(Tern VERSION 0.1.0 DESCRIPTION "An implementation of MPI 5.0 for Linux" LANGUAGES C)

include(cmake/options.cmake)
include(cmake/library.cmake)
include(cmake/fronts.cmake)

file(GLOB commands CONFIGURE_DEPENDS cmd/*/CMakeLists.txt bench/CMakeLists.txt examples/CMakeLists.txt)
foreach(command ${commands})
  get_filename_component(folder ${command} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

include(cmake/documents.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
