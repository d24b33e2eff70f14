# The launcher. It loads hwloc only when a placement needs it, so it takes the headers alone.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main.c$")
set(boot ${PROJECT_SOURCE_DIR}/src/boot)
add_library(tern_launcher STATIC ${sources} ${boot}/cores.c ${boot}/frame.c ${boot}/local_socket.c)
target_include_directories(tern_launcher PUBLIC ${PROJECT_SOURCE_DIR}/cmd PRIVATE ${HWLOC_INCLUDE_DIR})
target_link_libraries(tern_launcher PUBLIC tern_base ${CMAKE_DL_LIBS})

add_executable(mpiexec main.c)
target_link_libraries(mpiexec PRIVATE tern_launcher)
add_custom_command(TARGET mpiexec POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink mpiexec $<TARGET_FILE_DIR:mpiexec>/mpirun)

install(TARGETS mpiexec DESTINATION bin)
install(FILES $<TARGET_FILE_DIR:mpiexec>/mpirun DESTINATION bin)
