/* The bodies of the calls that read and write files. */
#include "io/calls.h"

#include "api/bodies.h"

int api_file_read(struct file *file, void *buffer, int64_t count, struct datatype *type,
                  struct status *status)
{
    return access_and_wait(file, (struct call){READ, 0, buffer, count, type}, status);
}

int api_file_iread(struct file *file, void *buffer, int64_t count, struct datatype *type,
                   struct request **request)
{
    return access_start(file, (struct call){READ, 0, buffer, count, type}, request);
}

int api_file_read_at(struct file *file, int64_t offset, void *buffer, int64_t count, struct datatype *type,
                     struct status *status)
{
    return access_and_wait(file, (struct call){READ | AT, offset, buffer, count, type}, status);
}

int api_file_iread_at(struct file *file, int64_t offset, void *buffer, int64_t count, struct datatype *type,
                      struct request **request)
{
    return access_start(file, (struct call){READ | AT, offset, buffer, count, type}, request);
}

int api_file_read_shared(struct file *file, void *buffer, int64_t count, struct datatype *type,
                         struct status *status)
{
    return access_and_wait(file, (struct call){READ | SHARED, 0, buffer, count, type}, status);
}

int api_file_iread_shared(struct file *file, void *buffer, int64_t count, struct datatype *type,
                          struct request **request)
{
    return access_start(file, (struct call){READ | SHARED, 0, buffer, count, type}, request);
}

int api_file_read_all(struct file *file, void *buffer, int64_t count, struct datatype *type,
                      struct status *status)
{
    return access_and_wait(file, (struct call){READ | COLLECTIVE, 0, buffer, count, type}, status);
}

int api_file_iread_all(struct file *file, void *buffer, int64_t count, struct datatype *type,
                       struct request **request)
{
    return access_start(file, (struct call){READ | COLLECTIVE, 0, buffer, count, type}, request);
}

int api_file_read_all_begin(struct file *file, void *buffer, int64_t count, struct datatype *type)
{
    return access_begin(file, (struct call){READ | COLLECTIVE, 0, buffer, count, type});
}

int api_file_read_all_end(struct file *file, void *buffer UNUSED, struct status *status)
{
    return access_end(file, READ | COLLECTIVE, status);
}

int api_file_read_at_all(struct file *file, int64_t offset, void *buffer, int64_t count,
                         struct datatype *type, struct status *status)
{
    return access_and_wait(file, (struct call){READ | AT | COLLECTIVE, offset, buffer, count, type}, status);
}

int api_file_iread_at_all(struct file *file, int64_t offset, void *buffer, int64_t count,
                          struct datatype *type, struct request **request)
{
    return access_start(file, (struct call){READ | AT | COLLECTIVE, offset, buffer, count, type}, request);
}

int api_file_read_at_all_begin(struct file *file, int64_t offset, void *buffer, int64_t count,
                               struct datatype *type)
{
    return access_begin(file, (struct call){READ | AT | COLLECTIVE, offset, buffer, count, type});
}

int api_file_read_at_all_end(struct file *file, void *buffer UNUSED, struct status *status)
{
    return access_end(file, READ | AT | COLLECTIVE, status);
}

int api_file_read_ordered(struct file *file, void *buffer, int64_t count, struct datatype *type,
                          struct status *status)
{
    return access_and_wait(file, (struct call){READ | ORDERED, 0, buffer, count, type}, status);
}

int api_file_read_ordered_begin(struct file *file, void *buffer, int64_t count, struct datatype *type)
{
    return access_begin(file, (struct call){READ | ORDERED, 0, buffer, count, type});
}

int api_file_read_ordered_end(struct file *file, void *buffer UNUSED, struct status *status)
{
    return access_end(file, READ | ORDERED, status);
}

int api_file_write(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                   struct status *status)
{
    return access_and_wait(file, (struct call){WRITE, 0, buffer, count, type}, status);
}

int api_file_iwrite(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                    struct request **request)
{
    return access_start(file, (struct call){WRITE, 0, buffer, count, type}, request);
}

int api_file_write_at(struct file *file, int64_t offset, const void *buffer, int64_t count,
                      struct datatype *type, struct status *status)
{
    return access_and_wait(file, (struct call){WRITE | AT, offset, buffer, count, type}, status);
}

int api_file_iwrite_at(struct file *file, int64_t offset, const void *buffer, int64_t count,
                       struct datatype *type, struct request **request)
{
    return access_start(file, (struct call){WRITE | AT, offset, buffer, count, type}, request);
}

int api_file_write_shared(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                          struct status *status)
{
    return access_and_wait(file, (struct call){WRITE | SHARED, 0, buffer, count, type}, status);
}

int api_file_iwrite_shared(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                           struct request **request)
{
    return access_start(file, (struct call){WRITE | SHARED, 0, buffer, count, type}, request);
}

int api_file_write_all(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                       struct status *status)
{
    return access_and_wait(file, (struct call){WRITE | COLLECTIVE, 0, buffer, count, type}, status);
}

int api_file_iwrite_all(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                        struct request **request)
{
    return access_start(file, (struct call){WRITE | COLLECTIVE, 0, buffer, count, type}, request);
}

int api_file_write_all_begin(struct file *file, const void *buffer, int64_t count, struct datatype *type)
{
    return access_begin(file, (struct call){WRITE | COLLECTIVE, 0, buffer, count, type});
}

int api_file_write_all_end(struct file *file, const void *buffer UNUSED, struct status *status)
{
    return access_end(file, WRITE | COLLECTIVE, status);
}

int api_file_write_at_all(struct file *file, int64_t offset, const void *buffer, int64_t count,
                          struct datatype *type, struct status *status)
{
    return access_and_wait(file, (struct call){WRITE | AT | COLLECTIVE, offset, buffer, count, type}, status);
}

int api_file_iwrite_at_all(struct file *file, int64_t offset, const void *buffer, int64_t count,
                           struct datatype *type, struct request **request)
{
    return access_start(file, (struct call){WRITE | AT | COLLECTIVE, offset, buffer, count, type}, request);
}

int api_file_write_at_all_begin(struct file *file, int64_t offset, const void *buffer, int64_t count,
                                struct datatype *type)
{
    return access_begin(file, (struct call){WRITE | AT | COLLECTIVE, offset, buffer, count, type});
}

int api_file_write_at_all_end(struct file *file, const void *buffer UNUSED, struct status *status)
{
    return access_end(file, WRITE | AT | COLLECTIVE, status);
}

int api_file_write_ordered(struct file *file, const void *buffer, int64_t count, struct datatype *type,
                           struct status *status)
{
    return access_and_wait(file, (struct call){WRITE | ORDERED, 0, buffer, count, type}, status);
}

int api_file_write_ordered_begin(struct file *file, const void *buffer, int64_t count, struct datatype *type)
{
    return access_begin(file, (struct call){WRITE | ORDERED, 0, buffer, count, type});
}

int api_file_write_ordered_end(struct file *file, const void *buffer UNUSED, struct status *status)
{
    return access_end(file, WRITE | ORDERED, status);
}
