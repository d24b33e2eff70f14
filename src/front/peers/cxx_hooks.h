/* What the C++ libraries need of the C library beyond MPI. */
#pragma once

/* Gives MPI_ERRORS_THROW_EXCEPTIONS its function. */
__attribute__((visibility("default"))) void tern_set_thrower(MPI_Comm_errhandler_function *thrower);

/* Replaces the function of an operation that has just been made. */
__attribute__((visibility("default"))) void tern_set_reduction(MPI_Op op, MPI_User_function *function);
