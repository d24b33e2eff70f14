/* Parses host lists and hostfiles, in the forms of both Open MPI and MPICH. */
#include "mpiexec/hosts.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/texts.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LONGEST_NAME = 255
};

void hosts_add(struct hosts *hosts, const char *name, int slots)
{
    /* The room doubles whenever the count reaches a power of two. */
    if ((hosts->count & (hosts->count - 1)) == 0)
        hosts->items = reallocate(hosts->items, larger(2L * hosts->count, 1) * (int64_t)sizeof(struct host));
    hosts->items[hosts->count++] = (struct host){copy_of_text(name), slots};
}

void hosts_free(struct hosts *hosts)
{
    for (int i = 0; i < hosts->count; i++)
        free(hosts->items[i].name);
    free(hosts->items);
    *hosts = (struct hosts){0};
}

static int check_name(const char *name)
{
    /* A leading dash would be an option to ssh. */
    bool valid = *name && *name != '-' && strlen(name) <= LONGEST_NAME;
    for (const char *letter = name; *letter; letter++)
        valid &= isalnum((unsigned char)*letter) || strchr(".-_@:%", *letter);
    return valid ? 0 : fail(TN_ERR_ARG, "\"%.80s\" is not a host name", name);
}

static int parse_slots(const char *text, int *slots)
{
    *slots = positive_number(text);
    if (*slots == 0 || *slots > RANK_LIMIT)
        return fail(TN_ERR_ARG, "\"%.80s\" is not a count of ranks from 1 to %d", text, RANK_LIMIT);
    return 0;
}

/* NAME or NAME:COUNT. An IPv6 address needs brackets before a count. */
static int parse_host(char *word, struct host *host)
{
    char *bracket = *word == '[' ? strchr(word, ']') : NULL;
    char *colon = strchr(bracket ? bracket : word, ':');
    *host = (struct host){word, 0};
    if (bracket && (bracket[1] == '\0' || bracket + 1 == colon)) {
        host->name++;
        *bracket = '\0';
    } else if (colon && strchr(colon + 1, ':') && word[strspn(word, "0123456789abcdefABCDEF:")] == '\0') {
        colon = NULL;
    }
    if (colon)
        *colon = '\0';
    int error = check_name(host->name);
    return error || !colon ? error : parse_slots(colon + 1, &host->slots);
}

int hosts_parse_list(struct hosts *hosts, const char *list)
{
    char *copy = copy_of_text(list);
    char *rest = NULL;
    int error = 0;
    int before = hosts->count;
    for (char *word = strtok_r(copy, "," BLANKS, &rest); word && !error;
         word = strtok_r(NULL, "," BLANKS, &rest)) {
        struct host host;
        error = parse_host(word, &host);
        if (!error)
            hosts_add(hosts, host.name, host.slots);
    }
    free(copy);
    return error || hosts->count > before ? error : fail(TN_ERR_ARG, "the list of hosts is empty");
}

static bool is_among(const char *word, const char *const words[])
{
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words;
}

static int parse_attribute(char *word, struct host *host, int *most_slots)
{
    static const char *const counts[] = {"slots", "cpu", "count", NULL};
    static const char *const limits[] = {"max_slots", "max-slots", NULL};
    static const char *const ignored[] = {"ifhn", "binding", NULL};
    char *value = word;
    strsep(&value, "=");
    if (value && is_among(word, counts))
        return parse_slots(value, &host->slots);
    if (value && is_among(word, limits))
        return parse_slots(value, most_slots);
    if (value && is_among(word, ignored))
        return 0;
    return fail(TN_ERR_ARG, "unexpected \"%.80s\"; write NAME, NAME:COUNT or NAME slots=COUNT", word);
}

/* Makes "a : 4" and "slots = 4" single words. */
static void close_up_separators(char *line)
{
    int kept = 0;
    bool after_blank = false;
    for (size_t i = 0, length = strlen(line); i < length; i++) {
        char letter = line[i];
        bool blank = strchr(BLANKS, letter);
        if (!blank && after_blank && kept > 0 && !strchr(":=", letter) && !strchr(":=", line[kept - 1]))
            line[kept++] = ' ';
        if (!blank)
            line[kept++] = letter;
        after_blank = blank;
    }
    line[kept] = '\0';
}

static int parse_line(struct hosts *hosts, char *line)
{
    if (starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    line[strcspn(line, "#")] = '\0';
    close_up_separators(line);
    char *rest = NULL;
    char *word = strtok_r(line, " ", &rest);
    if (!word)
        return 0;
    struct host host;
    int most_slots = 0;
    int error = parse_host(word, &host);
    while (!error && (word = strtok_r(NULL, " ", &rest)))
        error = parse_attribute(word, &host, &most_slots);
    if (!error)
        hosts_add(hosts, host.name, host.slots ? host.slots : most_slots);
    return error;
}

/* Reads up to LF, CR LF or a lone CR. Returns the length, which stops at `size`, or -1 at the end. */
static int read_line(FILE *file, char *line, int size)
{
    int length = 0;
    int letter = EOF;
    while (length < size && (letter = getc(file)) != EOF && letter != '\n' && letter != '\r')
        line[length++] = (char)letter;
    line[length] = '\0';
    if (letter == '\r') {
        int next = getc(file);
        if (next != '\n')
            ungetc(next, file);
    }
    return letter == EOF && length == 0 ? -1 : length;
}

int hosts_parse_file(struct hosts *hosts, FILE *file, const char *path)
{
    char line[4096 + 1] = "";
    int before = hosts->count;
    int length;
    for (int number = 1; (length = read_line(file, line, sizeof line - 1)) >= 0; number++) {
        int error;
        if ((int)strlen(line) < length)
            error = fail(TN_ERR_ARG, "this is not plain text; save the file as ASCII or UTF-8");
        else if (length == sizeof line - 1)
            error = fail(TN_ERR_ARG, "the line is longer than %d bytes", length - 1);
        else if (number > RANK_LIMIT)
            error = fail(TN_ERR_ARG, "the file has too many lines");
        else
            error = parse_line(hosts, line);
        if (error)
            return fail(error, "hostfile %s, line %d: %s", path, number, failure_text(error));
    }
    if (ferror(file))
        return fail(TN_ERR_ARG, "cannot read the hostfile %s: %m", path);
    return hosts->count > before ? 0 : fail(TN_ERR_ARG, "the hostfile %s names no host", path);
}

int hosts_read_file(struct hosts *hosts, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(TN_ERR_ARG, "cannot read the hostfile %s: %m", path);
    int error = hosts_parse_file(hosts, file, path);
    fclose(file);
    return error;
}

bool host_is_this_one(const char *name, const char *own_name)
{
    const char *const names[] = {
        own_name, "localhost", "localhost.localdomain", "127.0.0.1", "::1", getenv("SLURMD_NODENAME"), NULL};
    if (is_among(name, names))
        return true;
    /* One of the two may lack the domain. */
    size_t length = strcspn(name, ".");
    return length == strcspn(own_name, ".") && strncasecmp(name, own_name, length) == 0 &&
           (!name[length] || !own_name[length]);
}
