find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(tern ${sources})
target_include_directories(tern PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tern PRIVATE tern_launcher PkgConfig::jansson PkgConfig::libdw m ${CMAKE_DL_LIBS})
install(TARGETS tern DESTINATION bin)
