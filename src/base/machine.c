/* Asks Linux what this process has used and may use. */
#include "src/base/machine.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* What follows `mark` in the first line of a file that has it, without the line break. */
static bool read_line(const char *path, const char *mark, char *rest, size_t size)
{
    FILE *file = fopen(path, "r");
    char line[512];
    const char *found = NULL;
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, mark);
    if (found)
        snprintf(rest, size, "%.*s", (int)(strcspn(found, "\n") - strlen(mark)), found + strlen(mark));
    if (file)
        fclose(file);
    return found;
}

/* Not getrusage's figure, which starts from the memory of the program that launched this one. */
size_t ade_peak_rss_bytes(void)
{
    char kibibytes[32];
    if (read_line("/proc/self/status", "VmHWM:", kibibytes, sizeof kibibytes))
        return strtoull(kibibytes, NULL, 10) * 1024;
    struct rusage usage; /* some sandboxes lack that line */
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * 1024;
}

/* The lowest of `limit` and what this process's control group and its parents say in a file of "amount [per]". SLURM
 * sets its limits on a parent. `controller` names a hierarchy of version 1, and is empty for version 2. */
static double group_limit(const char *controller, const char *name, double limit)
{
    char mark[32], group[512], path[600], line[64];
    snprintf(mark, sizeof mark, ":%s:", controller);
    if (!read_line("/proc/self/cgroup", mark, group, sizeof group))
        return limit;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup/%s%s/%s", controller, group, name);
        char *per = line;
        const double amount = read_line(path, "", line, sizeof line) ? strtod(line, &per) : 0;
        if (amount > 0)
            limit = fmin(limit, amount / fmax(strtod(per, NULL), 1));
    }
    return limit;
}

size_t ade_machine_memory_bytes(void)
{
    const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)group_limit("", "memory.max", group_limit("memory", "memory.limit_in_bytes", installed));
}

double ade_machine_cores(void)
{
    return group_limit("", "cpu.max", (double)sysconf(_SC_NPROCESSORS_ONLN));
}
