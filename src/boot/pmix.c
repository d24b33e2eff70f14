/* PMIx, for `srun --mpi=pmix` and Open MPI's mpiexec. libpmix is loaded only by a job that needs it. The
 * few types here are fixed by the PMIx Standard's ABI, so building Tern needs no PMIx. */
#include "base/error.h"
#include "base/memory.h"
#include "base/signals.h"
#include "boot/method.h"
#include "boot/store.h"

#include <dlfcn.h>

#define LIBRARY "libpmix.so.2"
#define EVERY_RANK (UINT32_MAX - 1)

enum {
    TYPE_BOOL = 1,
    TYPE_UINT32 = 14,
    TYPE_BYTE_OBJECT = 27,
    SCOPE_GLOBAL = 3
};

struct pmix_process {
    char space[256];
    uint32_t rank;
};

struct pmix_value {
    uint16_t type;
    union {
        bool flag;
        uint32_t number;
        struct {
            char *data;
            size_t length;
        } bytes;
        void *largest[3];
    };
};

struct pmix_info {
    char key[512];
    uint32_t flags;
    struct pmix_value value;
};

static struct {
    int (*init)(struct pmix_process *self, struct pmix_info *info, size_t info_count);
    int (*finalize)(const struct pmix_info *info, size_t info_count);
    int (*abort)(int status, const char *message, struct pmix_process *processes, size_t count);
    int (*put)(uint8_t scope, const char *key, struct pmix_value *value);
    int (*commit)(void);
    int (*fence)(const struct pmix_process *processes, size_t count, const struct pmix_info *info,
                 size_t info_count);
    int (*get)(const struct pmix_process *process, const char *key, const struct pmix_info *info,
               size_t info_count, struct pmix_value **value);
    const char *(*error_string)(int status);
} pmix;

static struct pmix_process self;

static int load_library(void)
{
    const struct {
        const char *name;
        void *address;
    } functions[] = {{"PMIx_Init", &pmix.init},     {"PMIx_Finalize", &pmix.finalize},
                     {"PMIx_Abort", &pmix.abort},   {"PMIx_Put", &pmix.put},
                     {"PMIx_Commit", &pmix.commit}, {"PMIx_Fence", &pmix.fence},
                     {"PMIx_Get", &pmix.get},       {"PMIx_Error_string", &pmix.error_string}};
    /* Global, because its plug-ins look for its symbols there. */
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    for (int i = 0; i < LENGTH_OF(functions); i++) {
        void *function = library ? dlsym(library, functions[i].name) : NULL;
        if (!function)
            return fail(TN_ERR_OTHER,
                        "the launcher speaks PMIx, but %s; put its " LIBRARY " in LD_LIBRARY_PATH, or use "
                        "srun --mpi=pmi2 or Tern's mpiexec",
                        dlerror());
        *(void **)functions[i].address = function;
    }
    return 0;
}

static int check(int status, const char *call)
{
    return status == 0 ? 0 : fail(TN_ERR_OTHER, "%s failed: %s", call, pmix.error_string(status));
}

static int get_value(uint32_t rank, const char *key, uint16_t type, struct pmix_value *value)
{
    struct pmix_process process = self;
    process.rank = rank;
    struct pmix_value *found = NULL;
    int error = check(pmix.get(&process, key, NULL, 0, &found), "PMIx_Get");
    if (error)
        return error;
    *value = *found;
    free(found);
    return value->type == type ? 0 : fail(TN_ERR_OTHER, "PMIx_Get gave %s the type %d", key, value->type);
}

static int get_number(uint32_t rank, const char *key, int *number)
{
    struct pmix_value value = {0};
    int error = get_value(rank, key, TYPE_UINT32, &value);
    if (!error)
        *number = (int)value.number;
    return error;
}

static int start(void)
{
    int error = load_library();
    if (error)
        return error;
    /* The thread that it starts must not take the program's signals. */
    sigset_t before = signals_block_all();
    error = check(pmix.init(&self, NULL, 0), "PMIx_Init");
    signals_restore(&before);
    if (error)
        return error;
    job.rank = (int)self.rank;
    /* A launcher need not give these two. */
    get_number(self.rank, "pmix.appnum", &job.application);
    get_number(EVERY_RANK, "pmix.univ.size", &job.universe_size);
    return get_number(EVERY_RANK, "pmix.job.size", &job.size);
}

static int put(const char *key, const void *data, int bytes)
{
    struct pmix_value value = {.type = TYPE_BYTE_OBJECT, .bytes = {(char *)data, bytes}};
    return check(pmix.put(SCOPE_GLOBAL, key, &value), "PMIx_Put");
}

static int fence(void)
{
    struct pmix_process all = self;
    all.rank = EVERY_RANK;
    struct pmix_info collect = {.key = "pmix.collect", .value = {.type = TYPE_BOOL, .flag = true}};
    int error = check(pmix.commit(), "PMIx_Commit");
    return error ? error : check(pmix.fence(&all, 1, &collect, 1), "PMIx_Fence");
}

static int get(int rank, const char *key, struct bytes *data)
{
    struct pmix_value value = {0};
    int error = get_value(rank, key, TYPE_BYTE_OBJECT, &value);
    if (error)
        return error;
    bytes_append(data, value.bytes.data, (int64_t)value.bytes.length);
    free(value.bytes.data);
    return 0;
}

static void abort_job(int status)
{
    pmix.abort(status, "the job was aborted", NULL, 0);
}

static void finish(void)
{
    pmix.finalize(NULL, 0);
}

const struct store pmix_store = {start, put, fence, get, abort_job, finish};
