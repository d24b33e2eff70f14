/* Reads what `boot_spawn` writes. */
#include "mpiexec/spawn.h"

#include "base/error.h"
#include "base/memory.h"

static int read_hostfile(struct hosts *hosts, const char *path, const char *origin)
{
    char *whole = *path == '/' || !origin ? copy_of_text(path) : format_text("%s/%s", origin, path);
    int error = hosts_read_file(hosts, whole);
    free(whole);
    return error;
}

static int read_command(struct request *request, struct frame *frame)
{
    struct application *application = request_add_application(request);
    application->count = frame_get_int(frame);
    texts_add(&application->arguments, frame_get_text(frame));
    texts_add_from_frame(&application->arguments, frame);
    texts_add_from_frame(&application->environment, frame);
    application->directory = frame_get_optional_text(frame);
    application->path = frame_get_optional_text(frame);
    const char *hosts = frame_get_optional_text(frame);
    const char *hostfile = frame_get_optional_text(frame);
    if (application->count < 0)
        return fail(TN_ERR_SPAWN, "cannot spawn %d processes", application->count);
    if (hosts)
        return hosts_parse_list(&application->hosts, hosts);
    return hostfile ? read_hostfile(&application->hosts, hostfile, request->origin) : 0;
}

int spawn_read(struct request *request, struct frame *frame)
{
    request->parent_port = frame_get_text(frame);
    request->origin = frame_get_optional_text(frame);
    int error = 0;
    for (int left = frame_get_count(frame); left > 0 && !error && !frame->damaged; left--)
        error = read_command(request, frame);
    return frame->damaged ? fail(TN_ERR_SPAWN, "mpiexec received a damaged request") : error;
}
