add_executable(mpicc main.c)
target_link_libraries(mpicc PRIVATE tern_launcher)
if(TERN_SANITIZE)
  # A sanitizer's run time has to be linked into the program, not only into the library.
  target_compile_definitions(mpicc PRIVATE TERN_SANITIZE="${TERN_SANITIZE}")
endif()
install(TARGETS mpicc DESTINATION bin)

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(name mpicxx mpic++ mpifort mpif90 mpif77)
  file(CREATE_LINK mpicc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} DESTINATION bin)
endforeach()

# The "mpi" names are the ones that build systems ask any MPI for.
foreach(name tern tern-fort mpi mpi-c mpi-cxx mpi-fort)
  set(libraries -lmpi_abi)
  if(name MATCHES fort)
    set(libraries "-lmpifort_abi -lmpi_abi")
  endif()
  configure_file(tern.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc DESTINATION lib/pkgconfig)
endforeach()
