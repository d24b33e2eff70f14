# What is generated from the tables in api/, and one MPI library for each ABI in TERN_FRONTS.

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS api/*.txt gen/*.py src/*.c)
add_custom_command(
  OUTPUT ${generated}/stamp
  BYPRODUCTS ${generated}/api/constants.h ${generated}/api/bodies.h ${generated}/api/missing.h
             ${PROJECT_BINARY_DIR}/include/mpi.h
  COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/gen/generate.py ${PROJECT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
  DEPENDS ${generator_inputs}
  COMMENT "Generating from the API tables")
add_custom_target(tern_generated DEPENDS ${generated}/stamp)
add_dependencies(tern_headers tern_generated)
