install(FILES heat.c DESTINATION share/tern/examples)
