/* The compiler wrapper. The name it is called by picks the language, and its own place gives the prefix, so
 * an installation can be moved. It answers the queries of both MPICH's and Open MPI's wrappers, which is how
 * build systems find an MPI. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct language {
    const char *compiler;
    const char *variables[5]; /* that choose another compiler, strongest first */
    const char *bindings;     /* the library that it needs besides libmpi_abi */
};

static const struct language c_language = {"cc", {"TERN_CC", "MPICH_CC", "OMPI_CC"}, NULL};
static const struct language cxx_language = {"c++", {"TERN_CXX", "MPICH_CXX", "OMPI_CXX"}, NULL};
static const struct language fortran_language = {
    "gfortran", {"TERN_FC", "MPICH_FC", "OMPI_FC", "MPICH_F77"}, "mpifort_abi"};

/* The parts of a command, and of the answers to queries. */
enum part {
    COMPILER = 1 << 0,
    COMPILE_FLAGS = 1 << 1,
    ARGUMENTS = 1 << 2,
    LINK_FLAGS = 1 << 3,
    INCLUDE_FOLDER = 1 << 4,
    LIBRARY_FOLDER = 1 << 5,
    LIBRARY_NAMES = 1 << 6,
    VERSION = 1 << 7,
    WHOLE_COMMAND = COMPILER | COMPILE_FLAGS | ARGUMENTS | LINK_FLAGS,
};

static const struct query {
    const char *name;
    int parts;
} queries[] = {
    {"show", WHOLE_COMMAND},
    {"showme", WHOLE_COMMAND},
    {"link-info", WHOLE_COMMAND},
    {"link_info", WHOLE_COMMAND},
    {"compile-info", WHOLE_COMMAND & ~LINK_FLAGS},
    {"compile_info", WHOLE_COMMAND & ~LINK_FLAGS},
    {"show-compile-info", COMPILE_FLAGS},
    {"show-link-info", LINK_FLAGS},
    {"showme:command", COMPILER},
    {"showme:compile", COMPILE_FLAGS},
    {"showme:link", LINK_FLAGS},
    {"showme:incdirs", INCLUDE_FOLDER},
    {"showme:libdirs", LIBRARY_FOLDER},
    {"showme:libs", LIBRARY_NAMES},
    {"showme:version", VERSION},
};

static const char usage[] =
    "usage: %s [OPTION...] [COMPILER ARGUMENT...]\n"
    "Compiles and links a program with Tern MPI. Every other argument goes to the compiler.\n"
    "\n"
    "  -cc=PROG, -cxx=PROG, -fc=PROG   use this compiler (default: $%s, or %s)\n"
    "  -show, --showme                 print the command and do not run it\n"
    "  -compile-info, -link-info       print the command that compiles, or links\n"
    "  --showme:compile                print only the flags for compiling\n"
    "  --showme:link                   print only the flags for linking\n"
    "  --showme:WHAT                   print command, incdirs, libdirs, libs or version\n"
    "  --help                          print this\n";

/* A list that ends in NULL, for exec. */
struct words {
    char **items;
    size_t count;
};

struct invocation {
    const struct language *language;
    const char *compiler, *prefix;
    const struct query *query;
    struct words arguments;
    bool has_input, stops_before_linking;
};

__attribute__((noreturn, format(printf, 1, 2))) static void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(1);
}

__attribute__((format(printf, 2, 3))) static void append(struct words *words, const char *format, ...)
{
    char **items = reallocarray(words->items, words->count + 2, sizeof *items);
    va_list arguments;
    va_start(arguments, format);
    if (!items || vasprintf(&items[words->count], format, arguments) < 0)
        give_up("out of memory");
    va_end(arguments);
    items[++words->count] = NULL;
    words->items = items;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const struct language *language_of(const char *name)
{
    if (starts_with(name, "mpicxx") || starts_with(name, "mpic++") || starts_with(name, "mpiCC"))
        return &cxx_language;
    return starts_with(name, "mpif") ? &fortran_language : &c_language;
}

static const char *default_compiler(const struct language *language)
{
    for (const char *const *name = language->variables; *name; name++) {
        const char *value = getenv(*name);
        if (value && *value)
            return value;
    }
    return language->compiler;
}

static const char *find_prefix(void)
{
    static char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        give_up("cannot find where Tern is installed: /proc/self/exe: %s", strerror(errno));
    return dirname(dirname(path));
}

static const struct query *find_query(const char *argument)
{
    const char *name = argument + strspn(argument, "-");
    if (name == argument)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        if (strcmp(name, queries[i].name) == 0)
            return &queries[i];
    if (starts_with(name, "showme:"))
        give_up("unknown query %s; --help lists them", argument);
    return NULL;
}

static bool chooses_compiler(const char *argument)
{
    static const char *const options[] = {"-cc=", "-cxx=", "-fc=", "-f77=", "-f90="};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (starts_with(argument, options[i]))
            return true;
    return false;
}

static bool stops_before_linking(const char *argument)
{
    static const char *const options[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strcmp(argument, options[i]) == 0)
            return true;
    return false;
}

static void take_argument(struct invocation *call, const char *argument)
{
    const struct query *query = find_query(argument);
    if (query) {
        call->query = query;
    } else if (chooses_compiler(argument)) {
        call->compiler = strchr(argument, '=') + 1;
    } else {
        append(&call->arguments, "%s", argument);
        call->stops_before_linking |= stops_before_linking(argument);
        call->has_input |= argument[0] != '-' || argument[1] == '\0' || argument[1] == 'l';
    }
}

/* A compiler may come with words of its own, as in "ccache gcc -m64". */
static void append_compiler(struct words *command, const char *compiler)
{
    for (compiler += strspn(compiler, " \t"); *compiler; compiler += strspn(compiler, " \t")) {
        size_t length = strcspn(compiler, " \t");
        append(command, "%.*s", (int)length, compiler);
        compiler += length;
    }
    if (command->count == 0)
        give_up("the name of the compiler is empty");
}

static void append_libraries(struct words *command, const struct invocation *call, const char *flag)
{
    if (call->language->bindings)
        append(command, "%s%s", flag, call->language->bindings);
    append(command, "%smpi_abi", flag);
}

static struct words compose(const struct invocation *call, int parts)
{
    struct words command = {0};
    if (parts & COMPILER)
        append_compiler(&command, call->compiler);
    if (parts & COMPILE_FLAGS)
        append(&command, "-I%s/include", call->prefix);
    if (parts & ARGUMENTS)
        for (size_t i = 0; i < call->arguments.count; i++)
            append(&command, "%s", call->arguments.items[i]);
    if (parts & LINK_FLAGS) {
        append(&command, "-L%s/lib", call->prefix);
        append(&command, "-Wl,-rpath,%s/lib", call->prefix);
        append_libraries(&command, call, "-l");
#ifdef TERN_SANITIZE
        append(&command, "-fsanitize=" TERN_SANITIZE);
#endif
    }
    if (parts & INCLUDE_FOLDER)
        append(&command, "%s/include", call->prefix);
    if (parts & LIBRARY_FOLDER)
        append(&command, "%s/lib", call->prefix);
    if (parts & LIBRARY_NAMES)
        append_libraries(&command, call, "");
    return command;
}

/* Quotes from the first slash on, as in -I"/my files", which both a shell and CMake's FindMPI can read. */
static void print_word(const char *word)
{
    size_t plain = strcspn(word, " \t\n\"'`$\\;&|<>()*?[]{}#~");
    if (word[plain] == '\0' && plain > 0) {
        fputs(word, stdout);
        return;
    }
    size_t slash = strcspn(word, "/");
    size_t start = slash < plain ? slash : 0;
    printf("%.*s\"", (int)start, word);
    for (word += start; *word; word++)
        printf("%s%c", strchr("\"`$\\", *word) ? "\\" : "", *word);
    putchar('"');
}

static void answer(const struct invocation *call, int parts)
{
    if (parts & VERSION)
        printf("Tern MPI %s", TERN_VERSION);
    struct words command = compose(call, parts);
    for (size_t i = 0; i < command.count; i++) {
        if (i > 0)
            putchar(' ');
        print_word(command.items[i]);
        free(command.items[i]);
    }
    putchar('\n');
    free(command.items);
}

static void check_bindings(const struct invocation *call)
{
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/lib/lib%s.so", call->prefix, call->language->bindings);
    if (access(path, F_OK) != 0)
        give_up("%s is missing, so this Tern has no Fortran bindings; install gfortran and build it again",
                path);
}

int main(int argc, char **argv)
{
    static struct invocation call;
    call.language = language_of(program_invocation_short_name);
    call.compiler = default_compiler(call.language);
    call.prefix = find_prefix();
    if (argc < 2 || strcmp(argv[1], "--help") == 0) {
        fprintf(argc < 2 ? stderr : stdout, usage, program_invocation_short_name, call.language->variables[0],
                call.language->compiler);
        return argc < 2;
    }
    for (int i = 1; i < argc; i++)
        take_argument(&call, argv[i]);
    if (call.language->bindings)
        check_bindings(&call);

    int parts = call.query ? call.query->parts : WHOLE_COMMAND;
    /* Libraries alone would turn `mpicc -v` into a link with no main. */
    if (call.stops_before_linking || (!call.query && !call.has_input))
        parts &= ~LINK_FLAGS;
    if (call.query) {
        answer(&call, parts);
        return 0;
    }
    char **command = compose(&call, parts).items;
    execvp(command[0], command);
    give_up("cannot run %s: %s; install it, or name another compiler in %s", command[0], strerror(errno),
            call.language->variables[0]);
}
