# These reach into mpiexec.
foreach(target test_launcher_placement test_fuzz_hostfile test_fuzz_launcher_frames)
  if(TARGET ${target})
    target_link_libraries(${target} PRIVATE tern_launcher)
  endif()
endforeach()
