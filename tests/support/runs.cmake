# Read by ctest: makes the entries of each C test from the comments at its top.
#   // ranks: 1 2 5          a run under mpiexec for each number of ranks
#   // env: A=1 B=2          one more run with these variables, on the last number of ranks
#   // env: ranks=3 A=1      the same on 3 ranks
#   // timeout: 120          seconds for each run, instead of 60
#   // unit                  without a "ranks" line, one run without mpiexec
# A file with neither "ranks" nor "unit" is only built, for the pytest files. Exit status 77 means skipped.
# Entries are labelled with their area, with "mpi" if they run under mpiexec, and "threads" if they start any.

function(read_comment source key result)
  file(STRINGS ${source} lines REGEX "^// ${key}:")
  list(TRANSFORM lines REPLACE "^// ${key}: *" "")
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

function(add_run ranks variables)
  string(JOIN "," run ${test} ${ranks} ${variables})
  set(command "@CMAKE_CURRENT_BINARY_DIR@/${test}")
  if(ranks)
    separate_arguments(flags UNIX_COMMAND "$ENV{MPIEXEC_FLAGS}")
    # Ending the job first, mpiexec shows what each rank was doing.
    math(EXPR seconds "${timeout} - 10")
    list(PREPEND command "@PROJECT_BINARY_DIR@/bin/mpiexec" --timeout ${seconds} ${flags} -n ${ranks})
    list(APPEND labels mpi)
  endif()
  add_test(${run} ${command})
  set_tests_properties(${run} PROPERTIES
    ENVIRONMENT "TERN_TUNING=off;${variables}" LABELS "${labels}" TIMEOUT ${timeout} SKIP_RETURN_CODE 77)
endfunction()

file(GLOB sources "@CMAKE_CURRENT_SOURCE_DIR@/*/*.c")
foreach(source ${sources})
  string(REGEX MATCH "([^/]+)/([^/]+)\\.c$" ignored ${source})
  set(test ${CMAKE_MATCH_1}/${CMAKE_MATCH_2})
  set(labels ${CMAKE_MATCH_1})
  file(STRINGS ${source} starts_threads REGEX "pthread_create")
  if(starts_threads)
    list(APPEND labels threads)
  endif()
  read_comment(${source} timeout timeout)
  if(NOT timeout)
    set(timeout 60)
  endif()

  read_comment(${source} ranks rank_counts)
  separate_arguments(rank_counts)
  file(STRINGS ${source} is_unit REGEX "^// unit$")
  set(last_ranks "")
  foreach(ranks ${rank_counts})
    add_run(${ranks} "")
    set(last_ranks ${ranks})
  endforeach()
  if(is_unit AND NOT rank_counts)
    add_run("" "")
  endif()

  read_comment(${source} env environments)
  foreach(environment ${environments})
    set(ranks "${last_ranks}")
    if(environment MATCHES "^ranks=([0-9]+) *(.*)")
      set(ranks ${CMAKE_MATCH_1})
      set(environment "${CMAKE_MATCH_2}")
    endif()
    separate_arguments(variables UNIX_COMMAND "${environment}")
    add_run("${ranks}" "${variables}")
  endforeach()
endforeach()
