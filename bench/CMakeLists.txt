if(TARGET mpi_abi)
  find_package(Threads REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(tern-benchmark ${sources})
  # The same as compare/peers.py uses, so that the benchmark's own loops cost the same under every MPI.
  target_compile_options(tern-benchmark PRIVATE -O3)
  target_link_libraries(tern-benchmark PRIVATE mpi_abi Threads::Threads rt)
  set_target_properties(tern-benchmark PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS tern-benchmark DESTINATION bin)

  # bench.sweep compiles its program with each library's mpicc. This shows it to the warnings and to clang-tidy.
  file(GLOB sweep_sources CONFIGURE_DEPENDS sweep/*.c)
  add_library(sweep_objects OBJECT ${sweep_sources})
  target_link_libraries(sweep_objects PRIVATE mpi_abi)
endif()
