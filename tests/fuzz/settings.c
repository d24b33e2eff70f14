/* Settings and tuning files: any text is judged safely, and a value that was accepted reads back the same. */
#include "base/settings.h"
#include "base/memory.h"
#include "base/tuning.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void assign(struct setting *setting, const char *text)
{
    if (setting_assign(setting, text, "default") != 0)
        return;
    char *shown = setting_format(setting);
    int error = setting_assign(setting, shown, "default");
    char *shown_again = setting_format(setting);
    if (error || strcmp(shown, shown_again) != 0)
        abort();
    free(shown_again);
    free(shown);
}

static void load_as_file(const char *text)
{
    int file = memfd_create("tuning", MFD_CLOEXEC);
    int errors = dup(STDERR_FILENO);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    char *path = format_text("/proc/self/fd/%d", file);
    if (write(file, text, strlen(text)) < 0)
        abort();
    setting_assign(setting_find("TERN_TUNING"), path, "environment");
    dup2(nowhere, STDERR_FILENO);
    tuning_load();
    dup2(errors, STDERR_FILENO);
    free(path);
    close(nowhere);
    close(errors);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    settings_load(false);
    char *text = format_text("%.*s", (int)size - 1, (const char *)data + 1);
    assign(&setting_table[data[0] % setting_count], text);
    /* Half of the inputs get a right checksum, so that their values are read too. */
    char *file = data[0] % 2 ? tuning_file_text(text) : format_text("tern tuning 1\n%s", text);
    load_as_file(file);
    free(file);
    free(text);
    return 0;
}
