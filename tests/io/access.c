// File pointers, gaps, atomic mode, data representations, large offsets, hints and failures.
// ranks: 1 4
// env: TERN_TRANSPORTS=tcp
#include "scratch.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static void check_pointers(MPI_File file, MPI_Offset individual, MPI_Offset shared)
{
    MPI_Offset position;
    MPI_File_get_position(file, &position);
    CHECK_EQUAL(position, individual);
    MPI_File_get_position_shared(file, &position);
    CHECK_EQUAL(position, shared);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_file_ends(void)
{
    const MPI_Offset size = 10 << 20;
    MPI_File file = scratch_open(MPI_INFO_NULL), appending;
    MPI_File_set_size(file, size);
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_seek_shared(file, 0, MPI_SEEK_END);
    check_pointers(file, size, size);
    MPI_File_open(MPI_COMM_WORLD, scratch_path, MPI_MODE_WRONLY | MPI_MODE_APPEND, MPI_INFO_NULL, &appending);
    check_pointers(appending, size, size);
    MPI_File_close(&appending);
    MPI_File_set_view(file, 8, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    check_pointers(file, 0, 0);
    MPI_File_seek(file, -1, MPI_SEEK_END);
    int values[3] = {7, 7, 7};
    MPI_Status status;
    MPI_File_read(file, values, 3, MPI_INT, &status);
    CHECK(count_in(&status, MPI_INT) == 1 && values[0] == 0 && values[1] == 7);
    MPI_File_close(&file);
}

/* Rank 0 writes plainly into the gaps of the others' views, while they write. */
static void check_gaps(void)
{
    enum {
        CHUNKS = 500
    };
    MPI_File file = scratch_open(MPI_INFO_NULL);
    int displacements[CHUNKS], values[CHUNKS], *all = malloc(sizeof values * ranks);
    for (int i = 0; i < CHUNKS; i++)
        displacements[i] = values[i] = i * ranks + rank;
    MPI_Datatype filetype;
    MPI_Type_create_indexed_block(CHUNKS, 1, displacements, MPI_INT, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 0, MPI_INT, rank ? filetype : MPI_INT, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    if (rank)
        MPI_File_write(file, values, CHUNKS, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; !rank && i < CHUNKS; i++)
        MPI_File_write_at(file, displacements[i], &values[i], 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_read_all(file, all, CHUNKS * ranks, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < CHUNKS * ranks; i++)
        CHECK_EQUAL(all[i], i);
    free(all);
    MPI_File_close(&file);
}

/* The ranks fill each window side by side, except that in every third the first leaves half of its share. */
static void check_gap_among_full_windows(void)
{
    enum {
        WINDOW = 4096,
        WINDOWS = 7
    };
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "4096");
    MPI_Info_set(info, "cb_nodes", "1");
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_File file = scratch_open(info);
    MPI_Info_free(&info);
    static char bytes[WINDOWS * WINDOW];
    MPI_File_write_at_all(file, 0, memset(bytes, 'o', sizeof bytes), rank ? 0 : sizeof bytes, MPI_BYTE,
                          MPI_STATUS_IGNORE);

    int share = WINDOW / ranks, lengths[WINDOWS], offsets[WINDOWS], total = 0;
    for (int i = 0; i < WINDOWS; i++) {
        offsets[i] = i * WINDOW + rank * share;
        total += lengths[i] = rank == 0 && i % 3 == 2 ? share / 2 : share;
    }
    MPI_Datatype filetype;
    MPI_Type_indexed(WINDOWS, lengths, offsets, MPI_BYTE, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 0, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    MPI_File_write_all(file, memset(bytes, 'n', sizeof bytes), total, MPI_BYTE, MPI_STATUS_IGNORE);

    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read_all(file, bytes, sizeof bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    for (int at = 0; at < WINDOWS * WINDOW; at++)
        CHECK_EQUAL(bytes[at], at / WINDOW % 3 == 2 && at % WINDOW / (share / 2) == 1 ? 'o' : 'n');
    MPI_File_close(&file);
}

static void check_shared_pointer(void)
{
    enum {
        RECORDS = 100
    };
    MPI_File file = scratch_open(MPI_INFO_NULL);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    for (int i = 0; i < RECORDS; i++)
        MPI_File_write_shared(file, (int[]){rank, i}, 2, MPI_INT, MPI_STATUS_IGNORE);
    int record[2] = {rank, rank}, total = 2 * RECORDS * ranks, *seen = calloc(ranks, sizeof *seen);
    MPI_File_write_ordered(file, record, 1 + rank % 2, MPI_INT, MPI_STATUS_IGNORE);
    check_pointers(file, 0, total + ranks + ranks / 2);
    for (int i = 0; i < total; i += 2) {
        MPI_File_read_at(file, i, record, 2, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQUAL(record[1], seen[record[0]]++);
    }
    free(seen);
    MPI_File_seek_shared(file, -(ranks + ranks / 2), MPI_SEEK_CUR);
    MPI_File_read_ordered_begin(file, record, 1 + rank % 2, MPI_INT);
    MPI_File_read_ordered_end(file, record, MPI_STATUS_IGNORE);
    CHECK(record[0] == rank && record[rank % 2] == rank);
    MPI_File_close(&file);
}

static void check_atomic_mode(void)
{
    MPI_File file = scratch_open(MPI_INFO_NULL);
    MPI_Datatype filetype;
    MPI_Type_create_resized(MPI_INT, 0, 8, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 0, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    MPI_File_set_atomicity(file, 1);
    int values[50];
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < COUNT_OF(values); i++)
            values[i] = round * ranks + rank;
        MPI_File_write_at(file, 0, values, COUNT_OF(values), MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, values, COUNT_OF(values), MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT_OF(values); i++)
            CHECK_EQUAL(values[i], values[0]);
    }
    MPI_File_close(&file);
}

/* Each rank starts only after the one before it has returned from its call. The data lies a TiB apart. */
static void check_nonblocking_collective_on_a_sparse_file(void)
{
    const MPI_Aint apart = (MPI_Aint)1 << 40;
    MPI_File file = scratch_open(MPI_INFO_NULL);
    MPI_Datatype filetype;
    MPI_Type_create_resized(MPI_INT, 0, apart, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, (MPI_Offset)4 * rank, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    int values[2] = {rank, rank + 100}, back[2];
    MPI_Request request;
    MPI_Recv(NULL, 0, MPI_INT, rank ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_File_iwrite_all(file, values, 2, MPI_INT, &request);
    MPI_Send(NULL, 0, MPI_INT, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Offset size, offset;
    MPI_File_get_size(file, &size);
    MPI_File_get_byte_offset(file, 1, &offset);
    CHECK(size == apart + 4L * ranks && offset == apart + 4L * rank);
    MPI_File_read_at_all(file, 0, back, 2, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(back[0] == rank && back[1] == rank + 100);
    MPI_File_close(&file);
}

/* A representation that stores a long in one byte. */
static int widen(void *user, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state)
{
    CHECK(type == MPI_LONG && state == &rank);
    for (int i = 0; i < count; i++)
        ((long *)user)[position + i] = ((unsigned char *)stored)[i];
    return MPI_SUCCESS;
}

static int narrow(void *user, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state)
{
    CHECK(type == MPI_LONG && state == &rank);
    for (int i = 0; i < count; i++) {
        if (((long *)user)[position + i] > 255)
            return MPI_ERR_OTHER;
        ((unsigned char *)stored)[i] = (unsigned char)((long *)user)[position + i];
    }
    return MPI_SUCCESS;
}

static int narrow_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    *extent = 1;
    return type == MPI_LONG && state == &rank ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void check_representation(const char *name, int width)
{
    MPI_File file = scratch_open(MPI_INFO_NULL);
    MPI_Datatype column;
    MPI_Type_create_subarray(2, (int[]){3, ranks}, (int[]){3, 1}, (int[]){0, rank}, MPI_ORDER_C, MPI_LONG,
                             &column);
    MPI_Type_commit(&column);
    MPI_File_set_view(file, 0, MPI_LONG, column, name, MPI_INFO_NULL);
    MPI_Aint extent;
    MPI_File_get_type_extent(file, column, &extent);
    CHECK_EQUAL(extent, 3 * ranks * width);
    MPI_Type_free(&column);
    long values[3] = {rank, ranks + rank, 2L * ranks + rank}, back[4] = {-1, -1, -1, -1};
    MPI_Status status;
    MPI_File_write_all(file, values, 3, MPI_LONG, &status);
    CHECK_EQUAL(count_in(&status, MPI_LONG), 3);
    MPI_File_read_at_all(file, 0, back, 4, MPI_LONG, &status);
    CHECK(count_in(&status, MPI_LONG) == 3 && memcmp(back, values, sizeof values) == 0 && back[3] == -1);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    values[0] = rank ? values[0] : 1L << 40;
    CHECK_CLASS(MPI_File_write_at_all(file, 0, values, 3, MPI_LONG, &status),
                rank ? MPI_SUCCESS : MPI_ERR_CONVERSION);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    for (int i = 0; i < 3 * ranks * width; i++) {
        unsigned char byte;
        MPI_File_read(file, &byte, 1, MPI_BYTE, &status);
        CHECK_EQUAL(byte, i % width == width - 1 ? i / width : 0);
    }
    MPI_File_close(&file);
}

static void check_hints(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "100000");
    MPI_Info_set(info, "striping_unit", " 32768 ");
    MPI_Info_set(info, "cb_nodes", "many");
    MPI_Info_set(info, "file_perm", "0600");
    MPI_File file = scratch_open(info);
    MPI_Info_free(&info);
    char value[16];
    int length = sizeof value, found;
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, "cb_buffer_size", &length, value, &found);
    CHECK_STRING(value, "98304");
    MPI_Info_free(&info);
    struct stat status;
    CHECK(stat(scratch_path, &status) == 0 && (status.st_mode & ACCESSPERMS) == 0600);
    MPI_File_close(&file);
}

static int try_open(const char *path, int mode, MPI_File *file)
{
    return MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, file);
}

static void check_refusals(void)
{
    MPI_File file, other;
    int value = 0;
    CHECK_CLASS(try_open(scratch_path, MPI_MODE_RDONLY, &file), MPI_ERR_NO_SUCH_FILE);
    CHECK_CLASS(MPI_File_delete(scratch_path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    CHECK_CLASS(try_open(scratch_folder, MPI_MODE_RDONLY, &file), MPI_ERR_BAD_FILE);
    CHECK_CLASS(try_open(scratch_path, MPI_MODE_RDONLY | MPI_MODE_CREATE, &file), MPI_ERR_AMODE);
    if (ranks > 1)
        CHECK_CLASS(try_open(scratch_path, rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR, &file), MPI_ERR_NOT_SAME);
    other = scratch_open(MPI_INFO_NULL);
    CHECK_CLASS(try_open(scratch_path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL, &file),
                MPI_ERR_FILE_EXISTS);
    try_open(scratch_path, MPI_MODE_RDONLY, &file);
    CHECK_CLASS(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    CHECK_CLASS(MPI_File_read_at(file, -1, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_read_at(file, INT64_MAX, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank ? "native" : "xdr", MPI_INFO_NULL),
                MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_Datatype backward;
    MPI_Type_create_indexed_block(2, 1, (int[]){3, 0}, MPI_INT, &backward);
    MPI_Type_commit(&backward);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, backward, "native", MPI_INFO_NULL), MPI_ERR_IO);
    MPI_Type_free(&backward);
    MPI_File_close(&file);
    try_open(scratch_path, MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL, &file);
    CHECK_CLASS(MPI_File_read_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    CHECK_CLASS(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    MPI_File_close(&file);
    MPI_File_close(&other);
}

static _Atomic off_t disk_bytes = INT64_MAX;

/* Stands in for the C library's, as a disk that takes what fits and then is full. */
__attribute__((visibility("default"))) ssize_t pwrite(int descriptor, const void *data, size_t bytes,
                                                      off_t offset)
{
    off_t room = disk_bytes - offset;
    if (room > 0)
        return syscall(SYS_pwrite64, descriptor, data, (off_t)bytes < room ? (off_t)bytes : room, offset);
    errno = ENOSPC;
    return -1;
}

/* Only one rank writes the joined data of a collective, but all must hear that it failed. */
static void check_full_disk(void)
{
    MPI_File file = scratch_open(MPI_INFO_NULL);
    MPI_Request request;
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    disk_bytes = 2;
    CHECK_CLASS(MPI_File_write(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK_CLASS(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK_EQUAL(MPI_File_iwrite_at_all(file, 4L * rank, &rank, 1, MPI_INT, &request), MPI_SUCCESS);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK_EQUAL(MPI_File_close(&file), MPI_SUCCESS);
}

int main(void)
{
    scratch_begin();
    check_file_ends();
    check_gaps();
    check_gap_among_full_windows();
    check_shared_pointer();
    check_atomic_mode();
    check_nonblocking_collective_on_a_sparse_file();
    check_representation("external32", 4);
    MPI_Register_datarep("narrow", widen, narrow, narrow_extent, &rank);
    CHECK_CLASS(MPI_Register_datarep("narrow", widen, narrow, narrow_extent, NULL), MPI_ERR_DUP_DATAREP);
    check_representation("narrow", 1);
    check_hints();
    check_refusals();
    check_full_disk();
    return scratch_end();
}
