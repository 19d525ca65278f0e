/* A job's output folder, which it holds alone. Only the job's first rank uses these. */
#ifndef ADE_JOB_FOLDER_H
#define ADE_JOB_FOLDER_H

#include "src/base/files.h"

/* Starts zeroed. */
typedef struct {
    const char *path;
    FILE *lock;
} ade_folder;

/* Creates the folder, and locks it until it is closed or the process ends. `names`, which ends in NULL, has the files
 * that the job writes. */
bool ade_folder_open(ade_folder *folder, const char *path, const char *const *names, ade_error *err);
void ade_folder_close(ade_folder *folder);
/* Refuses to write those files if one of them is among the job's `count` inputs, of which some may be NULL. */
bool ade_folder_spares(const char *path, const char *const *names, const char *const *inputs, size_t count,
                       ade_error *err);

#endif
