# Builds tests/AREA/NAME.c as the target test_AREA_NAME, into tests/AREA/NAME of the build tree.
# A test links the MPI library, or the library's internals if it has the line "// unit".
# support/runs.cmake turns the comments at its top into ctest entries.

find_package(Threads REQUIRED)

add_custom_target(tests)
foreach(command mpiexec mpicc tern)
  if(TARGET ${command})
    add_dependencies(tests ${command})
  endif()
endforeach()

# An archive, so that a unit test or a fuzzer links only the files that it reaches.
add_library(tern_internals STATIC $<TARGET_OBJECTS:tern_core>)
target_link_libraries(tern_internals INTERFACE tern_headers)

function(add_test_program source library)
  get_filename_component(area ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  set(target test_${area}_${name})
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${area}
    INTERPROCEDURAL_OPTIMIZATION OFF)
  target_include_directories(${target} PRIVATE support)
  target_compile_options(${target} PRIVATE -UNDEBUG -O1)
  target_link_libraries(${target} PRIVATE ${library} Threads::Threads m)
  if(area STREQUAL fuzz)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${target})
  else()
    add_dependencies(tests ${target})
  endif()
endfunction()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
list(FILTER sources EXCLUDE REGEX "^support/")
foreach(source ${sources})
  file(STRINGS ${source} is_unit REGEX "^// unit$")
  if(source MATCHES "^fuzz/")
    if(CMAKE_C_COMPILER_ID STREQUAL Clang)
      add_test_program(${source} tern_internals)
    endif()
  elseif(is_unit)
    add_test_program(${source} tern_internals)
  elseif(TARGET mpi_abi)
    add_test_program(${source} mpi_abi)
  endif()
endforeach()

file(GLOB additions CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(addition ${additions})
  include(${addition})
endforeach()

configure_file(support/runs.cmake runs.cmake @ONLY)
set_directory_properties(PROPERTIES TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/runs.cmake)
