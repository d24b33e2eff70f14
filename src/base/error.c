/* Keeps each thread's last failure, and prints warnings and fatal errors as whole lines. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static THREAD_LOCAL struct {
    int error_class;
    struct object *blamed;
    char text[400];
} last;

static int own_rank = -1;
static void (*job_ender)(int status);

int fail(int error_class, const char *format, ...)
{
    /* The arguments may quote the last text, so it is replaced only afterwards. */
    char text[sizeof last.text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(last.text, sizeof last.text, "%s", text);
    last.error_class = error_class;
    last.blamed = NULL;
    return error_class;
}

const char *failure_text(int error_class)
{
    return last.error_class == error_class && last.text[0] ? last.text : NULL;
}

void failure_blame(struct object *scope)
{
    last.blamed = scope;
}

struct object *failure_take_blamed(void)
{
    struct object *scope = last.blamed;
    last.blamed = NULL;
    return scope;
}

static void print_line(const char *label, const char *format, va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    if (own_rank < 0)
        dprintf(STDERR_FILENO, "tern: %s%s\n", label, text);
    else
        dprintf(STDERR_FILENO, "tern: rank %d: %s%s\n", own_rank, label, text);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("warning: ", format, arguments);
    va_end(arguments);
}

void flush_output(void)
{
    if (ftrylockfile(stdout) != 0)
        return;
    fflush(stdout);
    funlockfile(stdout);
}

void die(const char *format, ...)
{
    flush_output();
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
    if (job_ender)
        job_ender(1);
    _exit(1);
}

void error_set_process(int rank, void (*end_job)(int status))
{
    own_rank = rank;
    job_ender = end_job;
}
