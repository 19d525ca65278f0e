/* Embeddings of the nodes, and the features of the hyperedges. */
#include "comm/rows.h"
#include "src/predict/predictions.h"

#include <inttypes.h>

void ade_write_embeddings_npy(ade_predictor *p, FILE *stream)
{
    enum { HEADER_BYTES = 128, PREAMBLE_BYTES = 10 };
    const ade_slice *s = &p->job.data.slice;
    const ade_mat embedding = p->net.embedding->value;
    if (stream) {
        char description[HEADER_BYTES];
        snprintf(description, sizeof description,
                 "{'descr': '=f%zu', 'fortran_order': False, 'shape': (%" PRId64 ", %d)}", sizeof(ade_real), s->nodes,
                 embedding.cols);
        *strchr(description, '=') = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
        fprintf(stream, "\x93NUMPY\1%c%c%c%-*s\n", 0, HEADER_BYTES - PREAMBLE_BYTES, 0,
                HEADER_BYTES - PREAMBLE_BYTES - 1, description);
    }
    ade_rows_append(p->job.data.comm, stream, ade_predictor_deliver(p, embedding),
                    (size_t)s->node_count * embedding.cols * sizeof(ade_real));
}

static void write_hyperedge_features(ade_predictor *p, const ade_h5 *file)
{
    const ade_shard *shard = &p->job.shard;
    const ade_mat all = p->net.hyperedge_features->value;
    ade_real *own =
        ade_predictor_rows(p, (ade_mat){ade_row(all, all.rows - shard->members.rows), shard->members.rows, all.cols});
    ade_gid count;
    ade_real *rows = ade_shard_sort_hyperedges(shard, own, all.cols * sizeof *own, &count);
    ade_free(own);
    ade_rows_store(shard->w->comm, file, "/hyperedge_features", ADE_H5_REAL, count, all.cols, rows);
    ade_free(rows);
}

void ade_write_embeddings_h5(ade_predictor *p, const ade_h5 *file)
{
    const ade_dataset *data = &p->job.data;
    const ade_mat embedding = p->net.embedding->value;
    ade_rows_store(data->comm, file, "/embeddings", ADE_H5_REAL, data->slice.node_count, embedding.cols,
                   ade_predictor_deliver(p, embedding));
    if (p->net.hyperedge_features)
        write_hyperedge_features(p, file);
}
