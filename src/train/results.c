/* Writes a training's folder. */
#include "src/train/results.h"

#include "src/base/json.h"
#include "src/train/checkpoint.h"
#include "src/train/model_file.h"
#include "src/train/scores.h"

#include <unistd.h>

enum { SUMMARY, MODEL, METRICS, RUNS, CLASSES, SPLITS, PREVIOUS_CHECKPOINT, CHECKPOINT, FILES };
static const char *const names[FILES + 1] = {"summary.json", ADE_MODEL_FILE, "metrics.csv",           "runs.csv",
                                             "classes.csv",  "splits.h5",    ADE_PREVIOUS_CHECKPOINT, ADE_CHECKPOINT};

static ade_path path_of(const ade_results *results, int file)
{
    return ade_path_join(results->folder.path, names[file]);
}

static bool has(const ade_results *results, int file)
{
    return ade_file_exists(path_of(results, file).text);
}

bool ade_results_open(ade_results *results, const char *path, const char *const *inputs, size_t count, bool resume,
                      bool overwrite, ade_error *err)
{
    results->folder.path = path;
    if (ade_rank(MPI_COMM_WORLD) == 0 && ade_folder_open(&results->folder, path, names, err)) {
        /* An input that the job replaced would be gone when it is resumed or repeated. */
        ade_folder_spares(path, names, inputs, count, err);
        const bool resumable = has(results, CHECKPOINT) || has(results, PREVIOUS_CHECKPOINT);
        for (int file = 0; file < FILES && !(resume && resumable); file++) {
            results->stale |= has(results, file);
            if (results->stale && !overwrite)
                ade_error_set(err, "%s: holds an earlier result (%s); pass --overwrite to replace it%s", path,
                              names[file], resumable ? ", or --resume to continue it" : "");
        }
    }
    return ade_agree(MPI_COMM_WORLD, err);
}

void ade_results_close(ade_results *results)
{
    ade_folder_close(&results->folder);
}

static void remove_stale(ade_results *results)
{
    for (int file = 0; results->stale && file < FILES; file++)
        unlink(path_of(results, file).text);
    results->stale = false;
}

static bool write_table(const ade_results *results, const ade_trainer *t, int file, ade_error *err)
{
    const ade_dataset *data = &t->job->data;
    ade_output out = {0};
    ade_arena scratch = {0};
    if (ade_rank(data->comm) == 0 && ade_output_open(&out, path_of(results, file).text, true, err)) {
        if (file == CLASSES)
            ade_print_classes(out.stream, t->best_tally, data->classes,
                              ade_dataset_texts(data, "/class_names", 0, data->classes, &scratch));
        else
            (file == RUNS ? ade_history_print_runs : ade_history_print_epochs)(&t->history, out.stream);
    }
    ade_output_close(&out, err);
    ade_arena_release(&scratch);
    return ade_agree(data->comm, err);
}

bool ade_results_checkpoint(ade_results *results, const ade_trainer *t, ade_error *err)
{
    remove_stale(results);
    const bool goes_on = !ade_trainer_finished(t) && !t->stopping;
    return ade_checkpoint_save(t, results->folder.path, err) && (!goes_on || write_table(results, t, METRICS, err));
}

bool ade_results_write(ade_results *results, const ade_trainer *t, const json_t *summary, bool with_splits,
                       ade_error *err)
{
    remove_stale(results);
    const bool ok =
        ade_model_save(t, path_of(results, MODEL).text, err) && write_table(results, t, METRICS, err) &&
        write_table(results, t, RUNS, err) && write_table(results, t, CLASSES, err) &&
        (!with_splits || ade_splits_save(&t->splits, t->recipe.training.runs, path_of(results, SPLITS).text, err));
    if (ok && ade_rank(MPI_COMM_WORLD) == 0)
        ade_json_write(path_of(results, SUMMARY).text, summary, err);
    return ade_agree(MPI_COMM_WORLD, err);
}
