find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(otf2 REQUIRED IMPORTED_TARGET otf2)

# The reader and the findings are a library of their own, for the fuzzer.
file(GLOB report_sources CONFIGURE_DEPENDS report/*.c)
add_library(tern_report STATIC ${report_sources})
target_include_directories(tern_report PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tern_report PUBLIC tern_base PkgConfig::jansson PkgConfig::otf2 m)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/report/page)
file(GLOB page_files ${page}/*)
set_source_files_properties(report/page.c PROPERTIES
  COMPILE_DEFINITIONS PAGE_FOLDER="${page}"
  OBJECT_DEPENDS "${page_files}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tern ${sources} ${PROJECT_SOURCE_DIR}/src/tool/source_line.c)
target_include_directories(tern PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tern PRIVATE tern_report tern_launcher PkgConfig::jansson PkgConfig::libdw m ${CMAKE_DL_LIBS})
install(TARGETS tern DESTINATION bin)
