/* The calls whose answers depend on the ABI alone, or on nothing: versions, addresses and clocks. */
#include "base/clock.h"
#include "base/error.h"
#include "front/entry.h"

#include <stdio.h>

int api_get_version(int *version, int *subversion)
{
    *version = TN_VERSION;
    *subversion = TN_SUBVERSION;
    return 0;
}

int api_get_library_version(char *version, int *resultlen)
{
    *resultlen = snprintf(version, TN_MAX_LIBRARY_VERSION_STRING, "Tern MPI %s, with %s", TERN_VERSION,
                          ABI_DESCRIPTION);
    return 0;
}

int api_abi_get_version(int *abi_major, int *abi_minor)
{
    *abi_major = MPI_ABI_VERSION;
    *abi_minor = MPI_ABI_SUBVERSION;
    return 0;
}

static int make_info(const char *const pairs[][2], int count, struct info **info)
{
    int code = api_info_create(info);
    for (int i = 0; i < count && !code; i++)
        code = api_info_set(*info, pairs[i][0], pairs[i][1]);
    return code;
}

int api_abi_get_info(struct info **info)
{
    static const char *const pairs[][2] = {
        {"mpi_aint_size", "8"}, {"mpi_count_size", "8"}, {"mpi_offset_size", "8"}};
    return make_info(pairs, LENGTH_OF(pairs), info);
}

int api_abi_get_fortran_info(struct info **info)
{
    static const char *const pairs[][2] = {
        {"mpi_logical_size", "4"},
        {"mpi_integer_size", "4"},
        {"mpi_real_size", "4"},
        {"mpi_double_precision_size", "8"},
        {"mpi_logical1_supported", "true"},
        {"mpi_logical2_supported", "true"},
        {"mpi_logical4_supported", "true"},
        {"mpi_logical8_supported", "true"},
        {"mpi_logical16_supported", "true"},
        {"mpi_integer1_supported", "true"},
        {"mpi_integer2_supported", "true"},
        {"mpi_integer4_supported", "true"},
        {"mpi_integer8_supported", "true"},
        {"mpi_integer16_supported", "true"},
        {"mpi_real2_supported", "true"},
        {"mpi_real4_supported", "true"},
        {"mpi_real8_supported", "true"},
        {"mpi_real16_supported", "true"},
        {"mpi_complex4_supported", "true"},
        {"mpi_complex8_supported", "true"},
        {"mpi_complex16_supported", "true"},
        {"mpi_complex32_supported", "true"},
        {"mpi_double_complex_supported", "true"},
    };
    return make_info(pairs, LENGTH_OF(pairs), info);
}

int api_abi_set_fortran_info(UNUSED struct info *info)
{
    return fail(TN_ERR_ABI, "Fortran's types are already set: MPI_Abi_get_fortran_info describes them");
}

static int check_logical_size(int size)
{
    if (size < 1 || size > 16 || size & (size - 1))
        return fail(TN_ERR_ARG, "logical_size is %d, but a LOGICAL has 1, 2, 4, 8 or 16 bytes", size);
    return 0;
}

int api_abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false, int *is_set)
{
    int error = check_logical_size(logical_size);
    if (error)
        return error;
    memset(logical_false, 0, logical_size);
    memset(logical_true, 0, logical_size);
    ((char *)logical_true)[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : logical_size - 1] = 1;
    *is_set = true;
    return 0;
}

int api_abi_set_fortran_booleans(int logical_size, UNUSED void *logical_true, UNUSED void *logical_false)
{
    return check_logical_size(logical_size)
               ?: fail(TN_ERR_ABI, "Fortran's logical values are already set: .TRUE. is 1 and .FALSE. is 0");
}

int api_get_address(const void *location, int64_t *address)
{
    *address = (intptr_t)location;
    return 0;
}

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}
PROFILED(MPI_Aint_add);

MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
PROFILED(MPI_Aint_diff);

double PMPI_Wtime(void)
{
    return (double)clock_now() * 1e-9;
}
PROFILED(MPI_Wtime);

double PMPI_Wtick(void)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC, &resolution);
    return (double)resolution.tv_sec + (double)resolution.tv_nsec * 1e-9;
}
PROFILED(MPI_Wtick);

/* Only a profiling tool gives this a meaning. */
int PMPI_Pcontrol(UNUSED int level, ...)
{
    return MPI_SUCCESS;
}
PROFILED(MPI_Pcontrol);
