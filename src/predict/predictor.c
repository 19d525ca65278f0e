/* Loads a model onto a data file, and evaluates it. */
#include "src/predict/predictor.h"

#include "src/job/room.h"
#include "src/predict/matching.h"

#include <inttypes.h>

static void read_split(ade_predictor *p)
{
    const ade_dataset *data = &p->job.data;
    p->training_data = (ade_gid)data->fingerprint == p->model.fingerprint;
    p->split = data->split && !p->training_data ? data->split : ADE_NEW(&p->arena, uint8_t, data->slice.node_count);
    ade_h5_array array = {0};
    if (p->training_data && ade_h5_array_open(&p->model.file, "/split", 1, &array))
        ade_h5_read(&array, data->slice.first_node, data->slice.node_count, H5T_NATIVE_UINT8, p->split);
    ade_h5_array_close(&array);
    for (ade_gid v = 0; v < data->slice.node_count; v++)
        if (p->split[v] >= ADE_SPLITS)
            ade_error_set(p->model.file.err, "%s: /split is damaged", p->model.file.path);
}

static bool read_data(ade_predictor *p, ade_error *err)
{
    ade_dataset *data = &p->job.data;
    ade_match_features(data, &p->model, &p->arena, err);
    if (!ade_agree(data->comm, err) || !ade_dataset_read(data, err))
        return false;
    read_split(p);
    p->label_bits = ade_match_classes(data, &p->model, &p->arena, err);
    if (!p->training_data)
        ade_warn_of_derived_features(data, &p->arena);
    p->job.mean = p->model.mean;
    p->job.scaling = p->model.scaling;
    return ade_agree(data->comm, err);
}

static bool check_finite(ade_predictor *p, ade_error *err)
{
    for (ade_gid i = 0; i < p->job.data.slice.node_count * p->model.classes; i++)
        if (!isfinite(p->logits[i]))
            return ade_fail(err,
                            "%s: the model's numbers overflow at node %" PRId64
                            ": its features or weights are far larger than in training",
                            p->job.data.file.path, p->job.data.slice.first_node + i / p->model.classes);
    return true;
}

/* A model with --label-input reads the training nodes' labels. The net takes them as sets, whatever their kind. */
static bool evaluate(ade_predictor *p, ade_error *err)
{
    const ade_parameters *parameters = &p->net.parameters;
    ade_real *host = ADE_NEW(&p->arena, ade_real, parameters->size);
    ade_parameters_load(parameters, &p->model.file, "/params", host);
    if (!ade_agree(p->job.worker.comm, err))
        return false;
    const ade_epoch_constants constants = {ade_epoch_key(p->model.recipe.training.seed, p->model.run, p->model.epoch)};
    ADE_RUN(&p->net.tape, upload, parameters->values, host, parameters->size * sizeof *host);
    ADE_RUN(&p->net.tape, upload, p->net.constants, &constants, sizeof constants);
    ade_net_set_labels(&p->net, p->label_bits);
    ade_net_set_split(&p->net, p->split);
    ade_net_expand(&p->net);
    ade_net_encode(&p->net, false);
    p->logits = ade_predictor_deliver(p, p->net.logits->value);
    check_finite(p, err);
    return ade_agree(p->job.worker.comm, err);
}

bool ade_predictor_run(ade_predictor *p, const char *data_path, const ade_placement *placement, bool embedding,
                       ade_error *err)
{
    if (!ade_job_open(&p->job, MPI_COMM_WORLD, placement, data_path, err) || !read_data(p, err))
        return false;
    if (p->model.recipe.model.label_input > 0 && !p->training_data && !p->job.data.has_split)
        ade_warn("the model also reads training labels, and %s has no /split/train to take them from", data_path);
    const ade_net_request request = {p->model.recipe.model, (int)p->model.classes, true, p->model.mean,
                                     .embedding = embedding};
    return ade_room_check(&p->job, &request, err) && ade_job_distribute(&p->job, err) &&
           ade_job_create_net(&p->job, &request, &p->net, err) && evaluate(p, err);
}

void ade_predictor_close(ade_predictor *p)
{
    ade_net_destroy(&p->net);
    ade_job_close(&p->job);
    ade_model_close(&p->model);
    ade_arena_release(&p->arena);
}

void *ade_predictor_download(ade_predictor *p, const void *on_device, size_t count, size_t size)
{
    void *host = ade_arena_alloc(&p->arena, count, size);
    ADE_RUN(&p->net.tape, download, host, on_device, count * size);
    return host;
}

ade_real *ade_predictor_rows(ade_predictor *p, ade_mat on_device)
{
    const ade_mat host = {ADE_ALLOC(ade_real, ade_mat_size(on_device)), on_device.rows, on_device.cols};
    ADE_RUN(&p->net.tape, download, host.data, on_device.data, ade_mat_size(host) * sizeof(ade_real));
    for (ade_lid r = 0; r < host.rows; r++)
        memmove(host.data + (size_t)r * host.cols, ade_row(host, r), host.cols * sizeof(ade_real));
    return host.data;
}

ade_real *ade_predictor_deliver(ade_predictor *p, ade_mat on_device)
{
    ade_real *owned = ade_predictor_rows(p, on_device);
    ade_real *rows = ade_arena_keep(&p->arena, ade_shard_deliver(&p->job.shard, owned, on_device.cols * sizeof *owned));
    ade_free(owned);
    return rows;
}

char **ade_predictor_node_ids(ade_predictor *p)
{
    const ade_dataset *data = &p->job.data;
    const char *list = ade_h5_has(&data->file, "/node_ids") ? "/node_ids" : "/node_names";
    return ade_dataset_texts(data, list, data->slice.first_node, data->slice.node_count, &p->arena);
}
