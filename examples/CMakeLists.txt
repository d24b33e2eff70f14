install(FILES heat.c pitfalls.c DESTINATION share/tern/examples)
