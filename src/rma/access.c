/* Puts, gets and atomics: checks their arguments, and applies them to mapped memory or hands them to
 * origin.c. Each kind has one inline worker, which its request form shares. */
#include "api/bodies.h"
#include "core/pool.h"
#include "rma/lock.h"
#include "rma/origin.h"

#include <inttypes.h>

INLINE_ACROSS_FILES(api_put);
INLINE_ACROSS_FILES(api_get);
INLINE_ACROSS_FILES(api_rput);
INLINE_ACROSS_FILES(api_rget);

/* A buffer as the user gave it. */
struct buffer {
    const void *address;
    int64_t count;
    struct datatype *type;
};

struct target_buffer {
    int rank;
    int64_t displacement, count;
    struct datatype *type;
};

ALWAYS_INLINE struct view view_of(struct buffer buffer)
{
    return (struct view){(void *)buffer.address, buffer.type, 0};
}

ALWAYS_INLINE int64_t bytes_of(struct buffer buffer)
{
    return buffer.count * buffer.type->size;
}

COLD static int fail_epoch(int rank)
{
    return fail(TN_ERR_RMA_SYNC,
                "no access epoch is open to rank %d; open one with MPI_Win_fence, MPI_Win_start, "
                "MPI_Win_lock or MPI_Win_lock_all",
                rank);
}

COLD static int fail_range(const struct target *target, int64_t displacement, int64_t bytes)
{
    if (displacement < 0)
        return fail(TN_ERR_DISP, "the displacement is %" PRId64 "; it must not be negative", displacement);
    return fail(TN_ERR_RMA_RANGE,
                "%" PRId64 " bytes of data at displacement %" PRId64 " (in units of %" PRId64
                " bytes) do not lie within the %" PRId64 " bytes of rank %d's window",
                bytes, displacement, target->unit, target->size, target->rank);
}

COLD static int fail_truncated(const char *from, int64_t bytes, const char *to, int64_t room)
{
    return fail(TN_ERR_TRUNCATE, "the %s buffer has %" PRId64 " bytes, but the %s buffer holds only %" PRId64,
                from, bytes, to, room);
}

/* Whether `count` elements, at least one, lie within the target's window. */
ALWAYS_INLINE bool fits(const struct access *access, int64_t count)
{
    const struct datatype *type = access->type;
    int64_t size = access->target->size, offset = access->offset, first, stride, low, high;
    if (likely(type->contiguous))
        return !__builtin_add_overflow(offset, type->true_lower, &first) && first >= 0 &&
               first <= size - access->bytes;
    return !__builtin_add_overflow(offset, type->true_lower, &first) &&
           !__builtin_mul_overflow(count - 1, type->extent, &stride) &&
           !__builtin_add_overflow(first, smaller(stride, 0), &low) &&
           !__builtin_add_overflow(first, larger(stride, 0), &high) && low >= 0 &&
           high <= size - type->true_extent;
}

/* Checks the target buffer. For MPI_PROC_NULL it leaves `access` as it was, with no target and no bytes. */
ALWAYS_INLINE int resolve(struct win *win, struct target_buffer buffer, struct access *access)
{
    if (unlikely(!window_has_rank(win, buffer.rank)))
        return window_fail_rank(win, buffer.rank);
    struct target *target = window_target(win, buffer.rank);
    if (unlikely(!target_is_open(win, target)))
        return fail_epoch(buffer.rank);
    access->target = target;
    access->type = buffer.type;
    bool overflow = __builtin_mul_overflow(buffer.count, buffer.type->size, &access->bytes);
    overflow |= __builtin_mul_overflow(buffer.displacement, target->unit, &access->offset);
    if (unlikely(overflow || !fits(access, buffer.count)) &&
        (overflow || (access->bytes && win->flavor != TN_WIN_FLAVOR_DYNAMIC)))
        return fail_range(target, buffer.displacement, access->bytes);
    if (unlikely(!target->control) && win->locks_on_demand)
        return target_lock(target, FLAG_MAY_PASS);
    return 0;
}

ALWAYS_INLINE struct view mapped_view(const struct access *access)
{
    return (struct view){address_at(access->target->base, access->offset), access->type, 0};
}

ALWAYS_INLINE void copy_whole(struct view to, struct view from, int64_t bytes)
{
    if (likely(to.type->contiguous && from.type->contiguous))
        copy_number(view_address(&to), view_address(&from), bytes);
    else
        datatype_copy(to.buffer, to.type, from.buffer, from.type, bytes);
}

/* The copies keep the caller's variables in registers on the path to mapped memory. */
ALWAYS_INLINE int move_by_message(struct access *access, struct view view, bool is_get)
{
    struct access copy = *access;
    int error = origin_move(&copy, &view, is_get);
    access->request = copy.request;
    return error;
}

ALWAYS_INLINE int put(struct win *win, struct buffer origin, struct target_buffer target,
                      struct access *access)
{
    int error = resolve(win, target, access);
    if (unlikely(error || !access->target))
        return error;
    int64_t bytes = bytes_of(origin);
    if (unlikely(bytes > access->bytes))
        return fail_truncated("origin", bytes, "target", access->bytes);
    access->bytes = bytes;
    if (unlikely(bytes == 0))
        return 0;
    if (unlikely(!access->target->mapped))
        return move_by_message(access, view_of(origin), false);
    has_unfenced_stores = true;
    copy_whole(mapped_view(access), view_of(origin), bytes);
    return 0;
}

ALWAYS_INLINE int get(struct win *win, struct buffer origin, struct target_buffer target,
                      struct access *access)
{
    int error = resolve(win, target, access);
    if (unlikely(error || access->bytes == 0))
        return error;
    if (unlikely(access->bytes > bytes_of(origin)))
        return fail_truncated("target", access->bytes, "origin", bytes_of(origin));
    if (unlikely(!access->target->mapped))
        return move_by_message(access, view_of(origin), true);
    window_note_read(win);
    if (has_unfenced_stores)
        fence_stores();
    copy_whole(view_of(origin), mapped_view(access), access->bytes);
    return 0;
}

static const char *name_of(const struct datatype *type)
{
    return *datatype_name(type) ? datatype_name(type) : "an unnamed type";
}

COLD static int fail_operation(const struct op *op, const struct datatype *basic)
{
    if (op->user.function)
        return fail(TN_ERR_OP, "one-sided calls take only predefined operations");
    if (!basic)
        return fail(TN_ERR_TYPE, "the target datatype must be built from one predefined type");
    return fail(TN_ERR_OP, "%s is not defined on %s", op_name(op), name_of(basic));
}

/* Names for the same kind of number, such as MPI_LONG and MPI_INT64_T, are let through. */
COLD static int check_alias(const char *role, const struct datatype *basic, const struct update *update)
{
    if (basic && basic->size == update->basic->size &&
        op_kernel(op_predefined(update->op), basic) == update->kernel)
        return 0;
    return fail(TN_ERR_TYPE, "the %s datatype is built from %s, but the target datatype from %s", role,
                basic ? name_of(basic) : "several types", name_of(update->basic));
}

ALWAYS_INLINE int check_elements(const char *role, struct buffer buffer, const struct update *update)
{
    if (likely(buffer.type->basic == update->basic) || bytes_of(buffer) == 0)
        return 0;
    return check_alias(role, buffer.type->basic, update);
}

/* The entry layer cannot check the origin of a fetching call, because MPI_NO_OP ignores it. */
ALWAYS_INLINE int check_operand(struct buffer origin)
{
    if (unlikely(!origin.type || !origin.type->committed))
        return fail(TN_ERR_TYPE, "the origin datatype is null, invalid or not committed");
    if (unlikely(origin.count < 0))
        return fail(TN_ERR_COUNT, "the origin count is %" PRId64 "; it must not be negative", origin.count);
    if (unlikely(!origin.address) && origin.type->true_lower == 0 && bytes_of(origin))
        return fail(TN_ERR_BUFFER, "the origin buffer is NULL, which only MPI_NO_OP allows");
    if (unlikely(buffer_is_special(origin.address)) && bytes_of(origin))
        return fail(TN_ERR_BUFFER, "the origin buffer may not be MPI_IN_PLACE or MPI_BUFFER_AUTOMATIC");
    return 0;
}

ALWAYS_INLINE int apply(struct access *access, struct update *update)
{
    if (!access->target->mapped)
        return origin_accumulate(access, update);
    update_apply(update, access->bytes);
    return 0;
}

/* The origin is shorter than the target buffer, all of which is fetched. */
COLD static int apply_then_fetch_rest(struct access *access, struct update *update, int64_t operand_bytes)
{
    struct access first = {access->target, access->offset, access->type, operand_bytes, NULL};
    int error = apply(&first, update);
    access->bytes -= operand_bytes;
    update->op = TN_NO_OP;
    return error ? error : apply(access, update);
}

/* A result with no type means that nothing is fetched. */
ALWAYS_INLINE int accumulate(struct win *win, struct buffer origin, struct buffer result,
                             struct target_buffer target, struct op *op, struct access *access)
{
    bool has_operand = op->object.handle != TN_NO_OP;
    int error = has_operand ? check_operand(origin) : 0;
    if (unlikely(error || (error = resolve(win, target, access)) || !access->target))
        return error;
    int64_t operand_bytes = has_operand ? bytes_of(origin) : 0;
    if (unlikely(operand_bytes > access->bytes))
        return fail_truncated("origin", operand_bytes, "target", access->bytes);
    if (!result.type)
        access->bytes = operand_bytes;
    else if (unlikely(access->bytes > bytes_of(result)))
        return fail_truncated("target", access->bytes, "result", bytes_of(result));
    if (unlikely(access->bytes == 0))
        return 0;

    struct datatype *basic = target.type->basic;
    reduce_kernel *kernel = op_kernel(op, basic);
    if (unlikely(!kernel))
        return fail_operation(op, basic);
    struct update update = {access->target->control, op->object.handle, kernel,         basic,
                            mapped_view(access),     view_of(origin),   view_of(result)};
    if (unlikely((has_operand && (error = check_elements("origin", origin, &update))) ||
                 (result.type && (error = check_elements("result", result, &update)))))
        return error;
    if (result.type)
        window_note_read(win);
    if (unlikely(has_operand && operand_bytes < access->bytes))
        return apply_then_fetch_rest(access, &update, operand_bytes);
    return apply(access, &update);
}

static const struct request_class operation_class = {.name = "a one-sided operation", .ends_plainly = true};

/* An operation on mapped memory is over within its call, and gets its request afterwards. */
ALWAYS_INLINE struct access begin_request(struct win *win, int rank, struct request **request)
{
    const struct target *target = window_has_rank(win, rank) ? window_known_target(win, rank) : NULL;
    *request = likely(target && target->mapped) ? NULL : request_create(win->comm, &operation_class, NULL);
    return (struct access){.request = *request};
}

ALWAYS_INLINE int end_request(struct win *win, int error, const struct access *access,
                              struct request **request)
{
    if (access->request)
        request_complete(access->request);
    if (likely(!error && !*request)) {
        lane_lock(win->lane);
        *request = request_take_complete(win->comm, &operation_class);
        lane_unlock(win->lane);
    } else if (error && *request) {
        request_release(*request);
        *request = NULL;
    }
    return error;
}

int api_put(const void *origin_addr, int64_t origin_count, struct datatype *origin_datatype, int target_rank,
            int64_t target_disp, int64_t target_count, struct datatype *target_datatype, struct win *win)
{
    return put(win, (struct buffer){origin_addr, origin_count, origin_datatype},
               (struct target_buffer){target_rank, target_disp, target_count, target_datatype},
               &(struct access){0});
}

int api_rput(const void *origin_addr, int64_t origin_count, struct datatype *origin_datatype, int target_rank,
             int64_t target_disp, int64_t target_count, struct datatype *target_datatype, struct win *win,
             struct request **request)
{
    struct access access = begin_request(win, target_rank, request);
    int error = put(win, (struct buffer){origin_addr, origin_count, origin_datatype},
                    (struct target_buffer){target_rank, target_disp, target_count, target_datatype}, &access);
    return end_request(win, error, &access, request);
}

int api_get(void *origin_addr, int64_t origin_count, struct datatype *origin_datatype, int target_rank,
            int64_t target_disp, int64_t target_count, struct datatype *target_datatype, struct win *win)
{
    return get(win, (struct buffer){origin_addr, origin_count, origin_datatype},
               (struct target_buffer){target_rank, target_disp, target_count, target_datatype},
               &(struct access){0});
}

int api_rget(void *origin_addr, int64_t origin_count, struct datatype *origin_datatype, int target_rank,
             int64_t target_disp, int64_t target_count, struct datatype *target_datatype, struct win *win,
             struct request **request)
{
    struct access access = begin_request(win, target_rank, request);
    int error = get(win, (struct buffer){origin_addr, origin_count, origin_datatype},
                    (struct target_buffer){target_rank, target_disp, target_count, target_datatype}, &access);
    window_tick(win);
    return end_request(win, error, &access, request);
}

int api_accumulate(const void *origin_addr, int64_t origin_count, struct datatype *origin_datatype,
                   int target_rank, int64_t target_disp, int64_t target_count,
                   struct datatype *target_datatype, struct op *op, struct win *win)
{
    return accumulate(win, (struct buffer){origin_addr, origin_count, origin_datatype}, (struct buffer){0},
                      (struct target_buffer){target_rank, target_disp, target_count, target_datatype}, op,
                      &(struct access){0});
}

int api_raccumulate(const void *origin_addr, int64_t origin_count, struct datatype *origin_datatype,
                    int target_rank, int64_t target_disp, int64_t target_count,
                    struct datatype *target_datatype, struct op *op, struct win *win,
                    struct request **request)
{
    /* The origin buffer is free as soon as the call returns. */
    struct access access = {0};
    *request = NULL;
    int error = api_accumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                               target_count, target_datatype, op, win);
    return end_request(win, error, &access, request);
}

int api_get_accumulate(const void *origin_addr, int64_t origin_count, struct datatype *origin_datatype,
                       void *result_addr, int64_t result_count, struct datatype *result_datatype,
                       int target_rank, int64_t target_disp, int64_t target_count,
                       struct datatype *target_datatype, struct op *op, struct win *win)
{
    return accumulate(win, (struct buffer){origin_addr, origin_count, origin_datatype},
                      (struct buffer){result_addr, result_count, result_datatype},
                      (struct target_buffer){target_rank, target_disp, target_count, target_datatype}, op,
                      &(struct access){0});
}

int api_rget_accumulate(const void *origin_addr, int64_t origin_count, struct datatype *origin_datatype,
                        void *result_addr, int64_t result_count, struct datatype *result_datatype,
                        int target_rank, int64_t target_disp, int64_t target_count,
                        struct datatype *target_datatype, struct op *op, struct win *win,
                        struct request **request)
{
    struct access access = begin_request(win, target_rank, request);
    int error = accumulate(win, (struct buffer){origin_addr, origin_count, origin_datatype},
                           (struct buffer){result_addr, result_count, result_datatype},
                           (struct target_buffer){target_rank, target_disp, target_count, target_datatype},
                           op, &access);
    window_tick(win);
    return end_request(win, error, &access, request);
}

int api_fetch_and_op(const void *origin_addr, void *result_addr, struct datatype *datatype, int target_rank,
                     int64_t target_disp, struct op *op, struct win *win)
{
    /* The standard forbids one buffer for both, but programs do it and other MPIs let them. */
    max_align_t operand[2];
    if (unlikely(origin_addr == result_addr) && datatype == datatype->basic &&
        datatype->true_extent <= (int64_t)sizeof operand)
        origin_addr = memcpy(operand, origin_addr, datatype->true_extent);
    return accumulate(win, (struct buffer){origin_addr, 1, datatype},
                      (struct buffer){result_addr, 1, datatype},
                      (struct target_buffer){target_rank, target_disp, 1, datatype}, op, &(struct access){0});
}

/* The standard's list is that of the types with a bitwise or a logical "and". */
static bool can_be_swapped(const struct datatype *type)
{
    return datatype_is_predefined(type) && type->size <= LARGEST_SWAP &&
           (op_kernel(op_predefined(TN_BAND), type) || op_kernel(op_predefined(TN_LAND), type));
}

int api_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         struct datatype *datatype, int target_rank, int64_t target_disp, struct win *win)
{
    if (unlikely(!can_be_swapped(datatype)))
        return fail(TN_ERR_TYPE, "%s is not a predefined integer, logical or byte type", name_of(datatype));
    struct access access = {0};
    int error = resolve(win, (struct target_buffer){target_rank, target_disp, 1, datatype}, &access);
    if (unlikely(error || !access.target))
        return error;
    if (!access.target->mapped)
        return origin_compare_and_swap(&access, origin_addr, compare_addr, result_addr);
    window_note_read(win);
    update_compare_and_swap(access.target->control, mapped_view(&access).buffer, origin_addr, compare_addr,
                            result_addr, access.bytes);
    return 0;
}
