# The auditor is loaded into every process of a job, so it links nothing, not even a sanitizer.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_library(tern_redirect SHARED redirect.c)
target_compile_options(tern_redirect PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all -fno-lto)
target_link_options(tern_redirect PRIVATE -nostdlib LINKER:--no-undefined LINKER:-z,noseparate-code LINKER:-z,norelro)
add_dependencies(mpiexec tern_redirect)
install(TARGETS tern_redirect DESTINATION lib)

configure_file(tern.supp ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tern.supp COPYONLY)
install(FILES tern.supp DESTINATION lib)
