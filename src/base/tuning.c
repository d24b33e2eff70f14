/* Finds, checks and applies the tuning file. It is a line with the format, a line with Tern's version and the
 * hardware, the values, and a checksum of all that, which shows that `tern tune` wrote it as it stands. */
#include "base/tuning.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_LINE "tern tuning 1\n"

enum {
    FILE_LIMIT = 8192
};

static char *current, *origin;

/* FNV-1a. */
static uint32_t checksum(const char *text, size_t length)
{
    uint32_t sum = 2166136261U;
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ (unsigned char)text[i]) * 16777619U;
    return sum;
}

/* The start of the file, without carriage returns, or NULL with errno set. */
static char *read_start(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = allocate_zeroed(FILE_LIMIT + 1, 1);
    for (int i = 0, length = 0, byte; i < FILE_LIMIT && (byte = getc(file)) != EOF; i++)
        if (byte != '\r')
            text[length++] = (char)byte;
    fclose(file);
    return text;
}

static char *processor_name(void)
{
    char *text = read_start("/proc/cpuinfo");
    const char *line = text ? strstr(text, "model name") : NULL;
    if (text && !line)
        line = strstr(text, "CPU part");
    const char *value = line ? strstr(line, ": ") : NULL;
    char *name =
        value ? format_text("%.*s", (int)strcspn(value + 2, "\n"), value + 2) : copy_of_text("unknown");
    free(text);
    return name;
}

/* Tern's version is no part of the key: a file stays valid in later releases, which must keep reading the
 * settings and algorithms that it can name. */
static char *key_line(void)
{
    char *processor = processor_name();
    char *line = format_text("for %s, %ld CPUs, L2 %ldK, L3 %ldK\n", processor, sysconf(_SC_NPROCESSORS_CONF),
                             sysconf(_SC_LEVEL2_CACHE_SIZE) / 1024, sysconf(_SC_LEVEL3_CACHE_SIZE) / 1024);
    free(processor);
    return line;
}

static bool is_automatic(void)
{
    return strcasecmp(settings.tuning, "auto") == 0;
}

static bool is_off(void)
{
    return strcasecmp(settings.tuning, "off") == 0;
}

static char *usual_folder(void)
{
    const char *configuration = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (configuration && *configuration)
        return format_text("%s/tern", configuration);
    return home && *home ? format_text("%s/.config/tern", home) : NULL;
}

char *tuning_path(void)
{
    if (!is_automatic())
        return is_off() ? NULL : copy_of_text(settings.tuning);
    char *folder = usual_folder();
    if (!folder)
        return NULL;
    char *key = key_line();
    char *path = format_text("%s/tuning-%08" PRIx32, folder, checksum(key, strlen(key)));
    free(key);
    free(folder);
    return path;
}

char *tuning_file_text(const char *values)
{
    char *key = key_line();
    char *body = format_text(FORMAT_LINE "%s%s", key, values);
    char *text = format_text("%schecksum %08" PRIx32 "\n", body, checksum(body, strlen(body)));
    free(body);
    free(key);
    return text;
}

/* Leaves only the values in `text`, and returns NULL; or returns what is wrong. */
static const char *extract_values(char *text)
{
    if (strncmp(text, FORMAT_LINE, strlen(FORMAT_LINE)) != 0)
        return "it is damaged, or not a tuning file of format 1";
    char *last_line = strstr(text, "\nchecksum ");
    if (!last_line ||
        strtoul(last_line + strlen("\nchecksum "), NULL, 16) != checksum(text, last_line + 1 - text))
        return "it is damaged or was edited";
    last_line[1] = '\0';

    char *key = key_line();
    const char *rest = text + strlen(FORMAT_LINE);
    bool fits = strncmp(rest, key, strlen(key)) == 0;
    if (fits)
        memmove(text, rest + strlen(key), strlen(rest + strlen(key)) + 1);
    free(key);
    return fits ? NULL : "it was made for other hardware";
}

static void load_file(const char *path)
{
    char *text = read_start(path);
    if (!text && errno == ENOENT && is_automatic())
        return;
    const char *fault = text ? extract_values(text) : strerror(errno);
    if (fault) {
        warn("the tuning file %s is ignored: %s; `tern tune` writes it anew", path, fault);
    } else {
        char *tuning = format_text("%s\n%s", path, text);
        tuning_adopt(tuning);
        free(tuning);
    }
    free(text);
}

/* Most users have no file, and so start without reading what the hardware is. */
static bool may_have_file(void)
{
    if (!is_automatic())
        return true;
    char *folder = usual_folder();
    bool exists = folder && access(folder, X_OK) == 0;
    free(folder);
    return exists;
}

void tuning_load(void)
{
    const char *handed_down = getenv(TUNING_VARIABLE);
    char *path = !handed_down && may_have_file() ? tuning_path() : NULL;
    if (handed_down)
        tuning_adopt(handed_down);
    else if (path)
        load_file(path);
    free(path);
}

const char *tuning_current(void)
{
    return current ? current : "";
}

void tuning_adopt(const char *tuning)
{
    if (is_off() || strcmp(tuning, tuning_current()) == 0)
        return;
    for (struct setting *setting = setting_table; setting < setting_table + setting_count; setting++)
        if (setting->origin == origin)
            setting_assign(setting, setting->initial, "default");
    free(current);
    free(origin);
    current = copy_of_text(tuning);

    char *lines = copy_of_text(tuning);
    char *rest = lines;
    origin = format_text("tuning file %s", strsep(&rest, "\n"));
    for (char *value; (value = strsep(&rest, "\n"));) {
        struct setting *setting = setting_find(strsep(&value, "="));
        if (setting && value && strcmp(setting->origin, "default") == 0)
            setting_assign(setting, value, origin);
    }
    free(lines);
}
