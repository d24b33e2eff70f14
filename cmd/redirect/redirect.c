/* An auditor for the dynamic loader (see rtld-audit(7)) that answers a search for another MPI's library with
 * Tern's of the same name. Unlike LD_LIBRARY_PATH it also beats RPATH and dlopen by a full path.
 * It has no libc, of which the loader would have to load a second copy. The loader's lock guards the buffers.
 */
#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#define EXPORTED __attribute__((visibility("default")))
#define OWN_NAME "libtern_redirect.so"

static const struct {
    const char *folder, *name;
} libraries[] = {
    {"", "libmpi_abi.so.1"},
    {"mpich/", "libmpi.so.12"},
    {"mpich/", "libmpifort.so.12"},
    {"mpich/", "libmpicxx.so.12"},
    {"mpich/", "libmpich.so.12"},
    {"mpich/", "libmpichfort.so.12"},
    {"mpich/", "libmpichcxx.so.12"},
    {"ompi/", "libmpi.so.40"},
    {"ompi/", "libmpi_mpifh.so.40"},
    {"ompi/", "libmpi_usempif08.so.40"},
    {"ompi/", "libmpi_usempi_ignore_tkr.so.40"},
    {"ompi/", "libmpi_cxx.so.40"},
};

enum {
    LONGEST_ENTRY = 64,
    LINK_LIMIT = 8
};

static char answer[PATH_MAX + LONGEST_ENTRY];
static char *after_own_folder;

/* The rest of the text after `start`, or NULL if it does not start so. */
static const char *after(const char *text, const char *start)
{
    while (*start && *text == *start) {
        text++;
        start++;
    }
    return *start ? NULL : text;
}

static char *append(char *end, const char *text)
{
    while ((*end = *text++))
        end++;
    return end;
}

static const char *file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++) {
        if (*path == '/')
            name = path + 1;
    }
    return name;
}

static void find_own_folder(const char *list)
{
    for (char *end = answer; *list && end < answer + PATH_MAX; list++) {
        if (after(list, OWN_NAME)) {
            after_own_folder = end;
            return;
        }
        *end = *list;
        end = *list == ':' ? answer : end + 1;
    }
}

/* glibc passes constructors the arguments of main. */
__attribute__((constructor)) static void read_environment(int count, char **arguments, char **environment)
{
    (void)count;
    (void)arguments;
    for (; *environment; environment++) {
        const char *list = after(*environment, "LD_AUDIT=");
        if (list)
            find_own_folder(list);
    }
}

/* Tern's library for a path that ends in a soname, with or without further version numbers; or NULL. */
static char *replacement_for(const char *path)
{
    for (size_t i = 0; i < sizeof libraries / sizeof libraries[0]; i++) {
        const char *rest = after(file_name(path), libraries[i].name);
        if (rest && (*rest == '\0' || *rest == '.')) {
            append(append(after_own_folder, libraries[i].folder), libraries[i].name);
            return answer;
        }
    }
    return NULL;
}

static long read_link(const char *path, char *target, long size)
{
#if defined(__x86_64__)
    long result = SYS_readlink;
    __asm__ volatile("syscall" : "+a"(result) : "D"(path), "S"(target), "d"(size) : "rcx", "r11", "memory");
    return result;
#elif defined(__aarch64__)
    register long number __asm__("x8") = SYS_readlinkat;
    register long result __asm__("x0") = -100; /* AT_FDCWD */
    register const char *second __asm__("x1") = path;
    register char *third __asm__("x2") = target;
    register long fourth __asm__("x3") = size;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(second), "r"(third), "r"(fourth) : "memory");
    return result;
#else
    (void)path, (void)target, (void)size;
    return -1;
#endif
}

/* Plain libmpi.so does not say which ABI is wanted, but the links that it leads through do. */
static char *replacement_behind_links(const char *path)
{
    static char current[2 * PATH_MAX];
    static char target[PATH_MAX];
    for (int links = 0; links < LINK_LIMIT; links++) {
        long length = read_link(path, target, sizeof target - 1);
        if (length <= 0)
            return NULL;
        target[length] = '\0';
        if (replacement_for(target))
            return answer;
        /* The kernel took the path, so it is shorter than PATH_MAX. */
        append(current, path);
        append(*target == '/' ? current : (char *)file_name(current), target);
        path = current;
    }
    return NULL;
}

EXPORTED unsigned int la_version(unsigned int version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader asks first about the name that it was given, and then about each path that it tries. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
    (void)cookie;
    (void)flag;
    if (!after_own_folder || !after(file_name(name), "libmpi"))
        return (char *)name;
    char *replacement = replacement_for(name);
    if (!replacement && file_name(name) != name)
        replacement = replacement_behind_links(name);
    return replacement ? replacement : (char *)name;
}
