/* Traces: the input is a folder's files, one after another. Whatever is accepted must give a report. */
#include "report/outputs.h"

#include <string.h>

enum {
    FILE_LIMIT = 16,
    QUICK_SIZE_LIMIT = 300
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct trace_header header_of(const struct file_contents *file)
{
    struct trace_header header = {0};
    memcpy(&header, file->data, smaller(file->bytes, sizeof header));
    return header;
}

static int split(const uint8_t *data, const uint8_t *end, struct file_contents files[])
{
    int count = 0;
    while (data < end && count < FILE_LIMIT) {
        const uint8_t *next = memmem(data + 1, end - data - 1, TRACE_MAGIC, strlen(TRACE_MAGIC));
        next = next ? next : end;
        /* A copy, so that the sanitizer sees a read past its end. */
        files[count++] = (struct file_contents){"input", copy_of(data, next - data), next - data};
        data = next;
    }
    return count;
}

static void report(struct trace *trace)
{
    trace_link(trace);
    struct findings findings = findings_make(trace);
    FILE *out = fopen("/dev/null", "w");
    page_write(out, &findings, (struct span){0, trace->end});
    perfetto_write(out, trace, (struct span){0, trace->end});
    fclose(out);
    findings_free(&findings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file_contents files[FILE_LIMIT];
    int count = split(data, data + size, files);
    struct trace trace = {0};
    bool is_refused = count == 0 || header_of(&files[0]).size > QUICK_SIZE_LIMIT;
    for (int first = 0, end = 1; first < count && !is_refused; first = end++) {
        while (end < count && header_of(&files[end]).stream != TRACE_NOTES_STREAM)
            end++;
        is_refused = trace_add_rank(&trace, files + first, end - first);
    }
    if (!is_refused)
        report(&trace);
    trace_free(&trace);
    for (int i = 0; i < count; i++)
        free((void *)files[i].data);
    return 0;
}
