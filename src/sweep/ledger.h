/* A sweep's folder. Each finished trial is a small file of its own, so that groups of ranks and jobs never write the
 * same one and an interruption loses none. The table and the winner are made from those. All of this is local. */
#ifndef ADE_SWEEP_LEDGER_H
#define ADE_SWEEP_LEDGER_H

#include "src/base/types.h"
#include "src/job/folder.h"

#include <jansson.h>

/* As ade_folder_open and ade_folder_spares. */
bool ade_ledger_lock(ade_folder *folder, const char *path, const char *const *inputs, size_t count, ade_error *err);

/* `definition` has what makes trials comparable, with the fixed "options" and the number of "trials". Refuses a folder
 * with an earlier result, unless it is to be overwritten or is the same sweep to be resumed. */
bool ade_ledger_accepts(const char *folder, json_t *definition, bool resume, bool overwrite, ade_error *err);
/* Once it has been accepted: removes what is not resumed, and writes sweep.json. */
bool ade_ledger_begin(const char *folder, const json_t *definition, bool resume, ade_error *err);
/* Refuses a folder that holds another sweep. Otherwise raises `most_trials`, unless it is NULL, to that folder's. */
bool ade_ledger_matches(const char *folder, json_t *definition, json_t *most_trials, ade_error *err);
/* NULL on failure. */
json_t *ade_ledger_definition(const char *folder, ade_error *err);

bool ade_ledger_has(const char *folder, int64_t trial);
/* `result` has the trial's "options" and either its scores or an "error". */
bool ade_ledger_add(const char *folder, int64_t trial, const json_t *result, ade_error *err);
/* Adds the trials of another folder with the same definition. */
bool ade_ledger_merge(const char *folder, const json_t *definition, const char *other, ade_error *err);

/* Writes trials.csv, best.json and summary.json, and says which trial won. The sweep counts as finished if it has
 * every trial whose number is `part` modulo `parts`. */
bool ade_ledger_conclude(const char *folder, const json_t *definition, int64_t part, int64_t parts, ade_error *err);
/* The key of the score that chooses the winner. */
const char *ade_ledger_score(const json_t *definition);

#endif
