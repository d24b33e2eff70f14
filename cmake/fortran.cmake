# The Fortran libraries. Their procedures are C, so those for the other MPIs' binaries are always built.
# Tern's own has the modules too, and is built if there is a GNU Fortran compiler.

string(COMPARE NOTEQUAL "${CMAKE_BUILD_TYPE}" Develop is_full_build)
option(TERN_FORTRAN "Build the Fortran bindings" ${is_full_build})
if(NOT TERN_FORTRAN)
  return()
endif()

set(fortran_parts ${generated}/fortran)
set(fortran_files mpif.h mpi.inc mpi_f08.inc shared_declarations.inc shared_procedures.inc)
list(TRANSFORM fortran_files PREPEND ${fortran_parts}/)

function(add_fortran_library abi target library folder name version)
  set(made ${fortran_parts}/${abi}/calls.c ${fortran_parts}/${abi}/profiling_calls.c)
  if(NOT abi STREQUAL standard)
    list(APPEND made ${fortran_parts}/${abi}/names.c)
  endif()
  set(fortran_files ${fortran_files} ${made} PARENT_SCOPE)
  set_source_files_properties(${made} PROPERTIES COMPILE_OPTIONS "-O1;-g1;-fno-plt")
  file(GLOB sources CONFIGURE_DEPENDS src/front/fortran/*.c src/front/fortran/${abi}/*.c)
  add_library(${target} SHARED ${sources} ${made})
  target_link_libraries(${target} PRIVATE front_${abi} tern_base PUBLIC ${library})
  add_dependencies(${target} tern_generated_fortran)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN LINKER_LANGUAGE C INTERPROCEDURAL_OPTIMIZATION OFF)
  place_library(${target} ${folder} ${name} ${version})
endfunction()

if(standard IN_LIST TERN_FRONTS)
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
  endif()
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU AND CMAKE_Fortran_COMPILER_VERSION VERSION_GREATER_EQUAL 8)
    set(include ${PROJECT_BINARY_DIR}/include)
    file(GLOB modules src/front/fortran/*.f90)
    set_source_files_properties(${modules} PROPERTIES OBJECT_DEPENDS "${fortran_files}")
    add_library(fortran_modules OBJECT ${modules})
    target_include_directories(fortran_modules PRIVATE ${fortran_parts})
    set_target_properties(fortran_modules PROPERTIES
      Fortran_MODULE_DIRECTORY ${include}
      Fortran_PREPROCESS OFF
      COMPILE_OPTIONS "-O1;-fimplicit-none;-ffree-line-length-none")
    add_dependencies(fortran_modules tern_generated_fortran)

    add_fortran_library(standard mpifort_abi mpi_abi lib mpifort_abi 1)
    target_sources(mpifort_abi PRIVATE $<TARGET_OBJECTS:fortran_modules>)
    add_custom_command(TARGET mpifort_abi POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E copy_if_different ${fortran_parts}/mpif.h ${include})
    install(FILES ${include}/mpif.h ${include}/mpi.mod ${include}/mpi_f08.mod ${include}/tern_mpi_shared.mod
      DESTINATION include)
  else()
    message(STATUS "No gfortran 8 or later: building without mpif.h and the Fortran modules")
  endif()
endif()
if(mpich IN_LIST TERN_FRONTS)
  add_fortran_library(mpich mpifort_mpich mpi_mpich lib/mpich mpifort 12)
  add_library_name(mpifort_mpich lib/mpich libmpichfort.so.12)
endif()
if(ompi IN_LIST TERN_FRONTS)
  add_fortran_library(ompi mpifort_ompi mpi_ompi lib/ompi mpi_mpifh 40)
  add_library_name(mpifort_ompi lib/ompi libmpi_usempif08.so.40)
  add_library_name(mpifort_ompi lib/ompi libmpi_usempi_ignore_tkr.so.40)
endif()

add_generator(tern_generated_fortran fortran ABIS ${TERN_FRONTS} OUTPUTS ${fortran_files})
