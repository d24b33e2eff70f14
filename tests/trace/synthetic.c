/* Writes the trace of a made-up job that is too large to run here: synthetic FOLDER RANKS RECORDS.
 * In each step, every rank sends to two others, receives from two and joins a sum. Rank 1 is slow. */
#include "check.h"
#include "tool/trace/format.h"

#include <string.h>
#include <sys/stat.h>

enum {
    SEND = 1,
    RECEIVE,
    SUM,
    WORLD = 1,
    RECORDS_PER_STEP = 5,
    STEP_TIME = 200000
};

static FILE *create(const char *folder, int rank, int size, int stream)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/" TRACE_FILE_NAME, folder, rank, stream);
    FILE *file = fopen(path, "w");
    CHECK(file);
    struct trace_header header = {.version = TRACE_VERSION, .rank = rank, .size = size, .stream = stream};
    memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
    fwrite(&header, sizeof header, 1, file);
    return file;
}

static void write_note(FILE *file, struct trace_note note, const char *text)
{
    note.text_bytes = (uint32_t)strlen(text);
    fwrite(&note, sizeof note, 1, file);
    fputs(text, file);
}

static void write_notes(FILE *file, int rank, int size)
{
    static const char *const sites[][2] = {[SEND] = {"MPI_Send", "stencil.c:41"},
                                           [RECEIVE] = {"MPI_Recv", "stencil.c:43"},
                                           [SUM] = {"MPI_Allreduce", "stencil.c:50"}};
    write_note(file, (struct trace_note){NOTE_RANK, .values = {0, 0, 65536}}, "host");
    write_note(file, (struct trace_note){NOTE_PROGRAM, .values = {0}}, "stencil");
    write_note(file, (struct trace_note){NOTE_CLOCK, .values = {0}}, "");
    write_note(file, (struct trace_note){NOTE_COMM, .values = {WORLD, 0, 0, size, rank}}, "MPI_COMM_WORLD");
    for (int site = SEND; site <= SUM; site++) {
        write_note(file, (struct trace_note){NOTE_SITE, .values = {site}}, sites[site][0]);
        write_note(file, (struct trace_note){NOTE_PLACE, .values = {site}}, sites[site][1]);
    }
    write_note(file, (struct trace_note){NOTE_END, .values = {0}}, "");
}

static void write_step(FILE *file, int rank, int size, int64_t start)
{
    int64_t sum_at = start + (rank == 1 ? 180000 : 100000 + rank * 7919 % 40000);
    struct trace_record records[RECORDS_PER_STEP] = {
        {TRACE_CALL, TRACE_SEND_EAGER, SEND, WORLD, start, start + 1000, (rank + 1) % size, 0, 4096},
        {TRACE_CALL, TRACE_SEND_EAGER, SEND, WORLD, start + 1100, start + 2000, (rank + 16) % size, 1, 512},
        {TRACE_CALL, TRACE_RECEIVE, RECEIVE, WORLD, start + 2100, start + 4000, (rank + size - 1) % size, 0,
         4096},
        {TRACE_CALL, TRACE_RECEIVE, RECEIVE, WORLD, start + 4100, start + 6000,
         (rank + 16 * size - 16) % size, 1, 512},
        {TRACE_CALL, TRACE_COLLECTIVE, SUM, WORLD, sum_at, start + STEP_TIME - 100, TRACE_NO_PEER, 0, 8}};
    fwrite(records, sizeof records, 1, file);
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    int size = (int)strtol(argv[2], NULL, 10);
    int64_t per_step = (int64_t)size * RECORDS_PER_STEP;
    int64_t steps = (strtoll(argv[3], NULL, 10) + per_step - 1) / per_step;
    mkdir(argv[1], 0777);
    for (int rank = 0; rank < size; rank++) {
        FILE *notes = create(argv[1], rank, size, TRACE_NOTES_STREAM);
        write_notes(notes, rank, size);
        CHECK_EQUAL(fclose(notes), 0);
        FILE *records = create(argv[1], rank, size, 1);
        for (int64_t step = 0; step < steps; step++)
            write_step(records, rank, size, step * STEP_TIME);
        CHECK_EQUAL(fclose(records), 0);
    }
    return 0;
}
