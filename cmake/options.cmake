# Build types, compiler flags and the layout of the build tree, which is that of an installed prefix.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, or Develop for quick builds with assertions" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_C_FLAGS_DEVELOP "-O1 -g")

set(TERN_FRONTS "standard;mpich;ompi" CACHE STRING "The ABIs to build libraries for")
set(TERN_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")
option(TERN_WERROR "Make warnings errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE TERN_VERSION="${PROJECT_VERSION}")
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow>")
# Unlike GCC, Clang objects to zeroed fields in a compound literal.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-missing-field-initializers>)
if(TERN_WERROR OR CMAKE_BUILD_TYPE STREQUAL Develop)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(TERN_SANITIZE)
  add_compile_options(-fsanitize=${TERN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TERN_SANITIZE})
  # ThreadSanitizer ignores fences. Those here order memory between processes, which it cannot see anyway.
  add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-tsan>)
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
