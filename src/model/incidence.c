/* The incidence matrix, scaled as each model needs it on the way to the hyperedges and back. */
#include "src/model/builders.h"

typedef struct {
    double weight, size, degree; /* the last is the mean over its members */
} hyperedge;

static double towards_hyperedge(const ade_model_options *o, hyperedge e, double node_degree)
{
    if (o->model == ADE_HGNN)
        return 1 / sqrt(node_degree);
    return o->model == ADE_UNIGCNII && o->aggregate == ADE_AGGREGATE_SUM ? 1 : 1 / e.size;
}

static double towards_node(const ade_model_options *o, hyperedge e, double node_degree)
{
    if (o->model == ADE_UNIGAT || o->model == ADE_UNIGIN)
        return e.weight;
    return e.weight / sqrt(node_degree) / (o->model == ADE_HGNN ? e.size : sqrt(e.degree));
}

/* Each node's hyperedges' weights, and 1 for its singleton. */
static double *node_degrees(const ade_shard *shard, ade_arena *arena)
{
    double *degree = ADE_NEW(arena, double, shard->nodes);
    for (ade_lid v = 0; v < shard->owned; v++)
        degree[v] = 1;
    for (ade_lid pin = 0; pin < shard->members.entries; pin++)
        degree[shard->members.col[pin]] += shard->weights[shard->members.row[pin]];
    ade_shard_sum_shares(shard, degree);
    return degree;
}

/* The rows are the added singletons, then the shard's hyperedges. */
static void list_members(const ade_shard *shard, ade_lid singletons, ade_pattern *p, ade_arena *arena)
{
    const ade_pattern *m = &shard->members;
    p->start = ADE_NEW(arena, ade_lid, p->rows + 1);
    p->col = ADE_NEW(arena, ade_lid, p->entries);
    for (ade_lid v = 0; v < singletons; v++)
        p->start[v] = p->col[v] = v;
    for (ade_lid e = 0; e <= m->rows; e++)
        p->start[singletons + e] = singletons + m->start[e];
    memcpy(p->col + singletons, m->col, (size_t)m->entries * sizeof *m->col);
}

/* A singleton only scales its node's row, which takes no row of its own. */
static ade_var *singleton_factors(ade_net *net, const double *degree, ade_arena *arena)
{
    const ade_model_options *o = &net->request.options;
    ade_real *factors = degree ? ADE_NEW(arena, ade_real, net->shard->owned) : NULL;
    for (ade_lid v = 0; degree && v < net->shard->owned; v++) {
        const hyperedge e = {1, 1, degree[v]};
        factors[v] = (ade_real)(towards_hyperedge(o, e, degree[v]) * towards_node(o, e, degree[v]));
    }
    return ade_list_create(&net->tape, factors, net->shard->owned);
}

ade_incidence ade_build_incidence(ade_net *net)
{
    const ade_shard *shard = net->shard;
    const ade_model_options *o = &net->request.options;
    ade_tape *tape = &net->tape;
    const ade_lid singletons = o->model == ADE_UNIGAT ? shard->owned : 0; /* which compete for attention */
    ade_pattern p = {.rows = singletons + shard->members.rows, .entries = singletons + shard->members.entries};
    ade_arena scratch = {0};
    ade_real *forth = NULL, *back = NULL;
    const double *degree = tape->pool.counting ? NULL : node_degrees(shard, &scratch);
    if (degree) {
        list_members(shard, singletons, &p, &scratch);
        forth = ADE_NEW(&scratch, ade_real, p.entries);
        back = ADE_NEW(&scratch, ade_real, p.entries);
        for (ade_lid r = 0; r < p.rows; r++) {
            hyperedge e = {r < singletons ? 1 : shard->weights[r - singletons], p.start[r + 1] - p.start[r]};
            for (ade_lid k = p.start[r]; k < p.start[r + 1]; k++)
                e.degree += degree[p.col[k]] / e.size;
            for (ade_lid k = p.start[r]; k < p.start[r + 1]; k++) {
                forth[k] = (ade_real)towards_hyperedge(o, e, degree[p.col[k]]);
                back[k] = (ade_real)towards_node(o, e, degree[p.col[k]]);
            }
        }
    }
    const ade_space *hyperedges = ade_space_create(tape, (ade_space){singletons + shard->uncut, p.rows, p.rows}, NULL);
    const ade_map *map = ade_map_create(tape, (ade_way){&net->nodes, hyperedges, true, false, p});
    ade_incidence incidence = {ade_operator_create(tape, map, forth)};
    incidence.to_nodes = ade_operator_transposed(tape, ade_operator_create(tape, map, back));
    if (o->model != ADE_UNIGAT && o->model != ADE_UNIGIN)
        incidence.own = singleton_factors(net, degree, &scratch);
    ade_arena_release(&scratch);
    return incidence;
}
