/* The compiler wrapper. The name it is called by picks the language, and its own place gives the prefix, so
 * an installation can be moved. It answers the queries of both MPICH's and Open MPI's wrappers, which is how
 * build systems find an MPI. */
#include "base/memory.h"
#include "mpiexec/prefix.h"
#include "mpiexec/texts.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

struct invocation {
    const struct language *language;
    const char *compiler;
    const struct query *query;
    struct texts arguments;
    bool has_input, stops_before_linking;
};

PRINTF_LIKE(1) static _Noreturn void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(1);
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

static const struct query *find_query(const char *argument)
{
    const char *name = argument + strspn(argument, "-");
    if (name == argument)
        return NULL;
    for (int i = 0; i < LENGTH_OF(queries); i++)
        if (strcmp(name, queries[i].name) == 0)
            return &queries[i];
    if (starts_with(name, "showme:"))
        give_up("unknown query %s; --help lists them", argument);
    return NULL;
}

static bool chooses_compiler(const char *argument)
{
    static const char *const options[] = {"-cc=", "-cxx=", "-fc=", "-f77=", "-f90="};
    for (int i = 0; i < LENGTH_OF(options); i++)
        if (starts_with(argument, options[i]))
            return true;
    return false;
}

static bool stops_before_linking(const char *argument)
{
    static const char *const options[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
    for (int i = 0; i < LENGTH_OF(options); i++)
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
        texts_add(&call->arguments, argument);
        call->stops_before_linking |= stops_before_linking(argument);
        call->has_input |= argument[0] != '-' || argument[1] == '\0' || argument[1] == 'l';
    }
}

static void append_libraries(struct texts *command, const struct invocation *call, const char *flag)
{
    if (call->language->bindings)
        texts_adopt(command, format_text("%s%s", flag, call->language->bindings));
    texts_adopt(command, format_text("%smpi_abi", flag));
}

static struct texts compose(const struct invocation *call, int parts)
{
    struct texts command = {0};
    if (parts & COMPILER)
        texts_add_words(&command, call->compiler); /* it may have several, as in "ccache gcc" */
    if (parts & COMPILE_FLAGS)
        texts_adopt(&command, format_text("-I%s/include", own_prefix()));
    if (parts & ARGUMENTS)
        texts_add_all(&command, call->arguments.items);
    if (parts & LINK_FLAGS) {
        texts_adopt(&command, format_text("-L%s/lib", own_prefix()));
        texts_adopt(&command, format_text("-Wl,-rpath,%s/lib", own_prefix()));
        append_libraries(&command, call, "-l");
#ifdef TERN_SANITIZE
        texts_add(&command, "-fsanitize=" TERN_SANITIZE);
#endif
    }
    if (parts & INCLUDE_FOLDER)
        texts_adopt(&command, format_text("%s/include", own_prefix()));
    if (parts & LIBRARY_FOLDER)
        texts_adopt(&command, format_text("%s/lib", own_prefix()));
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
    struct texts command = compose(call, parts);
    for (int i = 0; i < command.count; i++) {
        if (i > 0)
            putchar(' ');
        print_word(command.items[i]);
    }
    putchar('\n');
    texts_free(&command);
}

static void check_bindings(const struct invocation *call)
{
    char *path = format_text("%s/lib/lib%s.so", own_prefix(), call->language->bindings);
    if (access(path, F_OK) != 0)
        give_up("%s is missing, so this Tern has no Fortran bindings; install gfortran and build it again "
                "with -DTERN_FORTRAN=ON",
                path);
    free(path);
}

int main(int argc, char **argv)
{
    static struct invocation call;
    call.language = language_of(program_invocation_short_name);
    call.compiler = default_compiler(call.language);
    if (argc < 2 || strcmp(argv[1], "--help") == 0) {
        fprintf(argc < 2 ? stderr : stdout, usage, program_invocation_short_name, call.language->variables[0],
                call.language->compiler);
        return argc < 2;
    }
    for (int i = 1; i < argc; i++)
        take_argument(&call, argv[i]);
    if (!call.compiler[strspn(call.compiler, " \t")])
        give_up("the name of the compiler is empty");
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
