# The code that every front shares, compiled once: all of src/ but src/front/.

# Headers are named from src/ ("core/comm.h"); generated ones from the build tree ("api/constants.h").
add_library(tern_headers INTERFACE)
target_include_directories(tern_headers INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
# Counts are 64-bit inside, so implicit narrowing must not compile.
target_compile_options(tern_headers INTERFACE -Werror=conversion -Wno-sign-conversion -Wmissing-prototypes)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/front/")
# libfabric is loaded at run time, so the build needs only its headers.
find_path(LIBFABRIC_INCLUDE_DIR rdma/fi_tagged.h)
if(LIBFABRIC_INCLUDE_DIR)
  list(FILTER core_sources EXCLUDE REGEX "/ofi/absent.c$")
  target_include_directories(tern_headers SYSTEM INTERFACE ${LIBFABRIC_INCLUDE_DIR})
else()
  message(WARNING "libfabric's headers were not found, so jobs will use TCP between hosts")
  list(FILTER core_sources EXCLUDE REGEX "/src/transport/ofi/")
  list(APPEND core_sources src/transport/ofi/absent.c)
endif()
add_library(tern_core OBJECT ${core_sources})
target_link_libraries(tern_core PUBLIC tern_headers)

# What the commands share with the library.
file(GLOB base_sources CONFIGURE_DEPENDS src/base/*.c)
add_library(tern_base STATIC ${base_sources})
target_link_libraries(tern_base PUBLIC tern_headers)
