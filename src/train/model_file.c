/* Writes and reads model files. docs/files.md lists what they hold. */
#include "src/train/model_file.h"

#include "comm/rows.h"

enum { MODEL_VERSION = 1 };

static void copy_texts(const ade_dataset *data, const ade_h5 *file, const char *name, int count)
{
    ade_arena scratch = {0};
    char **texts = ade_dataset_texts(data, name, 0, count, &scratch);
    if (texts)
        ade_h5_store(file, name, H5T_C_S1, count, 0, texts);
    ade_arena_release(&scratch);
}

static void write_model(const ade_trainer *t, const ade_record *best, const ade_h5 *file)
{
    const ade_job *job = t->job;
    const ade_dataset *data = &job->data;
    json_t *options = ade_recipe_export(&t->recipe);
    ade_h5_write_json(file, "options", options);
    json_decref(options);
    const struct {
        const char *name;
        ade_gid value;
    } numbers[] = {{"seed", t->recipe.training.seed},
                   {"run", (ade_gid)best->run},
                   {"epoch", (ade_gid)best->epoch},
                   {"features", data->features},
                   {"classes", data->classes},
                   {"multi_label", data->multi_label},
                   {"fingerprint", (ade_gid)data->fingerprint}};
    for (size_t i = 0; i < ADE_COUNT(numbers); i++)
        ade_h5_write_integers(file, "/", numbers[i].name, 1, &numbers[i].value);
    ade_h5_store(file, "/feature_mean", ADE_H5_REAL, data->features, 0, job->mean);
    if (job->scaling.shift)
        ade_h5_store(file, "/feature_shift", ADE_H5_REAL, data->features, 0, job->scaling.shift);
    if (job->scaling.scale)
        ade_h5_store(file, "/feature_scale", ADE_H5_REAL, data->features, 0, job->scaling.scale);
    copy_texts(data, file, "/class_names", data->classes);
    copy_texts(data, file, "/feature_names", data->features);
    copy_texts(data, file, "/feature_categories", data->features);

    const ade_parameters *p = &t->net.parameters;
    ade_real *host = ADE_ALLOC(ade_real, p->size);
    ADE_RUN(&t->net.tape, download, host, t->best, p->size * sizeof *host);
    ade_parameters_store(p, file, "/params", host);
    ade_free(host);
}

bool ade_model_save(const ade_trainer *t, const char *path, ade_error *err)
{
    const ade_dataset *data = &t->job->data;
    const ade_record *best = &t->history.records[t->history.best];
    ade_h5_output out;
    ade_h5_output_open(&out, data->comm, path, true, MODEL_VERSION, err);
    if (!out.file.err->failed)
        write_model(t, best, &out.file);
    uint8_t *split = ade_splits_get(&t->splits, (int64_t)best->run);
    ade_rows_store(data->comm, &out.file, "/split", H5T_NATIVE_UINT8, data->slice.node_count, 0, split);
    ade_free(split);
    return ade_h5_output_close(&out);
}

static void read_numbers(ade_model *model)
{
    const struct {
        const char *name;
        ade_gid *value, least, most;
    } numbers[] = {{"run", &model->run, 1, INT64_MAX},
                   {"epoch", &model->epoch, 1, INT64_MAX},
                   {"features", &model->features, 1, ADE_MOST_FEATURES},
                   {"classes", &model->classes, 1, ADE_MOST_CLASSES},
                   {"multi_label", &model->multi_label, 0, 1},
                   {"fingerprint", &model->fingerprint, INT64_MIN, INT64_MAX}};
    for (size_t i = 0; i < ADE_COUNT(numbers); i++)
        if (ade_h5_read_integers(&model->file, "/", numbers[i].name, 1, numbers[i].value) &&
            (*numbers[i].value < numbers[i].least || *numbers[i].value > numbers[i].most))
            ade_error_set(model->file.err,
                          "%s: is not a model that 'ade train' wrote: its attribute '%s' is missing or out of range",
                          model->file.path, numbers[i].name);
}

static ade_real *read_row(ade_model *model, const char *name, bool required)
{
    if (!required && !ade_h5_has(&model->file, name))
        return NULL;
    ade_real *row = ADE_NEW(&model->arena, ade_real, model->features);
    ade_h5_load(&model->file, name, ADE_H5_REAL, model->features, row);
    return row;
}

bool ade_model_open(ade_model *model, const char *path, ade_error *err)
{
    const char *in_folder = ade_arena_format(&model->arena, "%s/" ADE_MODEL_FILE, path);
    path = ade_file_exists(in_folder) ? in_folder : path;
    if (!ade_h5_open(&model->file, path, err) || !ade_h5_check_version(&model->file, "model", MODEL_VERSION))
        return false;
    read_numbers(model);
    model->recipe = ade_recipe_defaults();
    model->options = ade_h5_read_json(&model->file, "options");
    if (!model->options || !ade_recipe_apply(&model->recipe, model->options, path, err) ||
        !ade_recipe_check(&model->recipe, err))
        return false;
    model->mean = read_row(model, "/feature_mean", true);
    model->scaling.shift = read_row(model, "/feature_shift", false);
    model->scaling.scale = read_row(model, "/feature_scale", model->scaling.shift != NULL);
    model->class_names = ade_h5_load_texts(&model->file, "/class_names", 0, model->classes, &model->arena);
    model->feature_names = ade_h5_load_texts(&model->file, "/feature_names", 0, model->features, &model->arena);
    model->feature_categories =
        ade_h5_load_texts(&model->file, "/feature_categories", 0, model->features, &model->arena);
    return !err->failed;
}

void ade_model_close(ade_model *model)
{
    ade_h5_close(&model->file);
    json_decref(model->options);
    ade_arena_release(&model->arena);
    *model = (ade_model){0};
}
