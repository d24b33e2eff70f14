/* Where Tern is installed. A prefix can be moved, so this comes from the running program's path. */
#pragma once

const char *own_program(void);

/* The folder that holds bin/ and lib/. */
const char *own_prefix(void);
