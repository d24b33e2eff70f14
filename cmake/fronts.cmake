# What is generated from the tables in api/, and one MPI library for each ABI in TERN_FRONTS.

set(generated ${PROJECT_BINARY_DIR}/generated)
set(generated_files
  ${generated}/api/constants.h ${generated}/api/bodies.h ${generated}/api/missing.h
  ${generated}/api/traced.h ${generated}/api/traced.c ${PROJECT_BINARY_DIR}/include/mpi.h)
target_sources(tern_core PRIVATE ${generated}/api/traced.c)
# Link-time optimisation would copy the bodies into their wrappers, and take longer for it.
set_source_files_properties(${generated}/api/traced.c PROPERTIES COMPILE_OPTIONS "-fno-lto;-g1")
file(GLOB chapters CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/api/functions api/functions/*.txt)
list(TRANSFORM chapters REPLACE "txt$" "c")

if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT TERN_SANITIZE AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT use_lto LANGUAGES C)
else()
  set(use_lto "${CMAKE_INTERPROCEDURAL_OPTIMIZATION}")
endif()
set_property(TARGET tern_core PROPERTY INTERPROCEDURAL_OPTIMIZATION ${use_lto})
# GCC's link-time optimisation forgets `#pragma GCC unroll`.
set_source_files_properties(src/datatype/blocks.c src/datatype/reduce_kernels.c PROPERTIES COMPILE_OPTIONS -fno-lto)

# The generator leaves a file alone if it would not change, so a stamp records that it ran.
function(add_generator target language)
  cmake_parse_arguments(PARSE_ARGV 2 its "" "" "ABIS;OUTPUTS;INPUTS")
  file(GLOB_RECURSE tables CONFIGURE_DEPENDS api/*.txt gen/*.py)
  add_custom_command(
    OUTPUT ${generated}/${language}.stamp
    BYPRODUCTS ${its_OUTPUTS}
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/gen/generate.py ${language} ${PROJECT_BINARY_DIR} ${its_ABIS}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/${language}.stamp
    DEPENDS ${tables} ${its_INPUTS}
    COMMENT "Generating ${language} from the API tables")
  add_custom_target(${target} DEPENDS ${generated}/${language}.stamp)
endfunction()

# A shared library lib${name}.so.${version} in ${folder} of the prefix.
function(place_library target folder name version)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})
endfunction()

# A link and not a copy, so that a process that asks for both names loads the library once.
function(add_library_name target folder name)
  set(link ${PROJECT_BINARY_DIR}/${folder}/${name})
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_SONAME_FILE_NAME:${target}> ${link})
  install(FILES ${link} DESTINATION ${folder})
endfunction()

function(add_front abi target folder name version)
  set(here ${generated}/front/${abi})
  list(TRANSFORM chapters PREPEND ${here}/ OUTPUT_VARIABLE cold_entries)
  set(made ${here}/hot.c ${here}/mpi.h ${here}/translation.h)
  file(GLOB sources CONFIGURE_DEPENDS src/front/*.c src/front/${abi}/*.c)
  if(NOT abi STREQUAL standard)
    list(APPEND made ${here}/predefined.c)
    file(GLOB peer_sources CONFIGURE_DEPENDS src/front/peers/*.c)
    list(APPEND sources ${peer_sources})
  endif()
  set(generated_files ${generated_files} ${made} ${cold_entries} PARENT_SCOPE)

  add_library(front_${abi} INTERFACE)
  target_include_directories(front_${abi} INTERFACE ${here} ${PROJECT_SOURCE_DIR}/src/front/${abi})
  target_link_libraries(front_${abi} INTERFACE tern_headers)

  # These gain nothing from link-time optimisation, and would double its time.
  add_library(cold_entries_${abi} OBJECT ${cold_entries})
  target_link_libraries(cold_entries_${abi} PRIVATE front_${abi})
  target_compile_options(cold_entries_${abi} PRIVATE -O1 -g1)
  set_property(TARGET cold_entries_${abi} PROPERTY INTERPROCEDURAL_OPTIMIZATION OFF)

  add_library(${target} SHARED ${sources} ${made})
  target_link_libraries(${target} PRIVATE front_${abi} cold_entries_${abi} tern_core ${CMAKE_DL_LIBS})
  # The helper thread and exit handlers run the library's code until the process ends.
  target_link_options(${target} PRIVATE -pthread LINKER:-z,nodelete)
  set_property(TARGET ${target} PROPERTY INTERPROCEDURAL_OPTIMIZATION ${use_lto})
  if(CMAKE_BUILD_TYPE STREQUAL Develop)
    target_link_options(${target} INTERFACE LINKER:--allow-shlib-undefined)
  elseif(NOT TERN_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  place_library(${target} ${folder} ${name} ${version})
endfunction()

if(standard IN_LIST TERN_FRONTS)
  add_front(standard mpi_abi lib mpi_abi 1)
  target_include_directories(mpi_abi INTERFACE ${PROJECT_BINARY_DIR}/include)
  install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h DESTINATION include)
endif()

if(mpich IN_LIST TERN_FRONTS)
  add_front(mpich mpi_mpich lib/mpich mpi 12)
  add_library_name(mpi_mpich lib/mpich libmpich.so.12)
endif()
if(ompi IN_LIST TERN_FRONTS)
  add_front(ompi mpi_ompi lib/ompi mpi 40)
endif()

# The generator reads src/ to see which functions have a body.
file(GLOB_RECURSE body_sources CONFIGURE_DEPENDS src/*.c)
add_generator(tern_generated c ABIS ${TERN_FRONTS} OUTPUTS ${generated_files} INPUTS ${body_sources})
add_dependencies(tern_headers tern_generated)

include(cmake/fortran.cmake)
include(cmake/cxx.cmake)
