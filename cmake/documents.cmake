# The manual, and man pages made from each program's --help.

install(FILES README.md CHANGELOG.md DESTINATION share/doc/tern)
install(DIRECTORY docs DESTINATION share/doc/tern)

if(TARGET mpiexec AND TARGET tern-benchmark AND NOT CMAKE_CROSSCOMPILING AND NOT TERN_SANITIZE)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/share/man/man1/tern.1
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/manual.py ${PROJECT_BINARY_DIR}
    DEPENDS tools/manual.py mpiexec mpicc tern tern-benchmark
    COMMENT "Writing the man pages")
  add_custom_target(man_pages ALL DEPENDS ${PROJECT_BINARY_DIR}/share/man/man1/tern.1)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1 DESTINATION share/man)
endif()
