/* Output files, folders and paths. */
#include "src/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY_SUFFIX ".ade-partial"

ade_path ade_path_join(const char *folder, const char *name)
{
    ade_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

bool ade_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool same_inode(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* A file that is not there yet is known by its folder and its name. */
static bool same_file(const char *one, const char *other)
{
    const char *const paths[] = {one, other};
    char folders[2][PATH_MAX];
    for (int i = 0; i < 2; i++)
        snprintf(folders[i], sizeof folders[i], "%.*s.", (int)(basename(paths[i]) - paths[i]), paths[i]);
    return same_inode(one, other) ||
           (strcmp(basename(one), basename(other)) == 0 && same_inode(folders[0], folders[1]));
}

bool ade_paths_differ(const char *const *paths, size_t count, size_t outputs, ade_error *err)
{
    for (size_t i = 0; i < outputs; i++)
        for (size_t j = i + 1; paths[i] && j < count; j++)
            if (paths[j] && same_file(paths[i], paths[j]))
                return ade_fail(err, "%s: cannot write: the command %s that file too", paths[i],
                                j < outputs ? "writes" : "reads");
    return true;
}

bool ade_output_open(ade_output *out, const char *path, bool overwrite, ade_error *err)
{
    struct stat status;
    out->stream = NULL;
    if (snprintf(out->path, sizeof out->path, "%s", path) >= (int)sizeof out->path)
        return ade_fail(err, "%.200s...: the path is too long", path);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return ade_fail(err, "%s: cannot write: it is %s", path, S_ISDIR(status.st_mode) ? "a folder" : "not a file");
    if (!overwrite && ade_file_exists(path))
        return ade_fail(err, "%s: already exists; pass --overwrite to replace it", path);
    snprintf(out->temporary, sizeof out->temporary, "%s.%d" TEMPORARY_SUFFIX, path, (int)getpid());
    out->stream = fopen(out->temporary, "w");
    return out->stream || ade_fail(err, "%s: cannot write: %s", path, strerror(errno));
}

bool ade_output_close(ade_output *out, ade_error *err)
{
    if (!out->stream)
        return !err->failed;
    const bool written =
        !err->failed && fflush(out->stream) == 0 && !ferror(out->stream) && fsync(fileno(out->stream)) == 0;
    if (fclose(out->stream) != 0 || !written || rename(out->temporary, out->path) != 0) {
        ade_error_set(err, "%s: cannot write: %s", out->path, strerror(errno));
        unlink(out->temporary);
    }
    out->stream = NULL;
    return !err->failed;
}

void ade_remove_matches(const char *folder, const char *pattern)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
}

void ade_output_remove_leftovers(const char *folder, const char *name)
{
    char pattern[NAME_MAX];
    snprintf(pattern, sizeof pattern, "%s.*" TEMPORARY_SUFFIX, name);
    ade_remove_matches(folder, pattern);
}

bool ade_make_folder(const char *path, ade_error *err)
{
    char prefix[PATH_MAX];
    if (snprintf(prefix, sizeof prefix, "%s/", path) >= (int)sizeof prefix)
        return ade_fail(err, "%.200s...: the path is too long", path);
    for (char *slash = prefix; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && !ade_file_exists(prefix))
            return ade_fail(err, "%s: cannot create the folder: %s", path, strerror(errno));
        *slash = '/';
    }
    return ade_file_exists(prefix) || ade_fail(err, "%s: is not a folder", path);
}
