/* Builds a distributed graph from arcs that may lie on any rank. */
#include "partition/graph.h"

typedef struct {
    ade_gid to;
    ade_lid from; /* within its owner's run */
    int32_t strength;
} arc;

struct ade_arc_sink {
    ade_gid run_length;
    ade_gid *next; /* [ranks] */
    arc *arcs;     /* NULL while counting */
};

void ade_arc_add(ade_arc_sink *sink, ade_gid from, ade_gid to, int32_t strength)
{
    const ade_gid at = sink->next[from / sink->run_length]++;
    if (sink->arcs)
        sink->arcs[at] = (arc){to, (ade_lid)(from % sink->run_length), strength};
}

/* Returns the arcs that leave this rank's vertices. */
static arc *deliver_arcs(MPI_Comm comm, ade_gid vertices, void (*list_arcs)(const void *, ade_arc_sink *),
                         const void *context, ade_gid *count)
{
    const int ranks = ade_ranks(comm);
    ade_gid *send_counts = ADE_ALLOC(ade_gid, ranks), *next = ADE_ALLOC(ade_gid, ranks + 1);
    ade_arc_sink sink = {ade_block_start(vertices, ranks, 1), send_counts, NULL};
    list_arcs(context, &sink);
    for (int rank = 0; rank < ranks; rank++)
        next[rank + 1] = next[rank] + send_counts[rank];
    sink.next = next;
    sink.arcs = ADE_ALLOC(arc, next[ranks]);
    list_arcs(context, &sink);
    ade_gid *receive_counts = next;
    arc *received = ade_exchange(comm, sink.arcs, send_counts, sizeof(arc), receive_counts);
    *count = ade_total(receive_counts, ranks);
    ade_free(sink.arcs);
    ade_free(send_counts);
    ade_free(next);
    return received;
}

/* Fills `start` and `strength`, and returns each arc's far end. A vertex's arcs keep their order. */
static ade_gid *group_by_vertex(ade_graph *graph, ade_lid owned, const arc *arcs, ade_gid count)
{
    ade_gid *to = ADE_ALLOC(ade_gid, count);
    graph->start = ADE_ALLOC(ade_gid, (ade_gid)owned + 1);
    graph->strength = ADE_ALLOC(int32_t, count);
    for (ade_gid a = 0; a < count; a++)
        graph->start[arcs[a].from]++;
    for (ade_lid v = 0; v < owned; v++)
        graph->start[v + 1] += graph->start[v];
    for (ade_gid a = count - 1; a >= 0; a--) {
        __builtin_prefetch(&graph->start[arcs[count - 1 - ade_ahead(count - 1 - a, count)].from]);
        const ade_gid at = --graph->start[arcs[a].from];
        to[at] = arcs[a].to;
        graph->strength[at] = arcs[a].strength;
    }
    return to;
}

static void merge_repeats(ade_graph *graph)
{
    ade_gid *end_of_latest = ADE_ALLOC(ade_gid, graph->vertices.rows); /* one past the last arc to each row */
    const ade_gid arcs = graph->start[graph->vertices.owned];
    ade_gid kept = 0;
    for (ade_lid v = 0; v < graph->vertices.owned; v++) {
        const ade_gid first = graph->start[v];
        graph->start[v] = kept;
        for (ade_gid a = first; a < graph->start[v + 1]; a++) {
            __builtin_prefetch(&end_of_latest[graph->neighbour[ade_ahead(a, arcs)]]);
            const ade_lid row = graph->neighbour[a];
            if (end_of_latest[row] > graph->start[v]) {
                int32_t *sum = &graph->strength[end_of_latest[row] - 1];
                *sum = (int32_t)ADE_MIN((ade_gid)*sum + graph->strength[a], INT32_MAX);
                continue;
            }
            graph->neighbour[kept] = row;
            graph->strength[kept] = graph->strength[a];
            end_of_latest[row] = ++kept;
        }
    }
    graph->start[graph->vertices.owned] = kept;
    ade_free(end_of_latest);
    graph->neighbour = ade_realloc(graph->neighbour, kept, sizeof *graph->neighbour);
    graph->strength = ade_realloc(graph->strength, kept, sizeof *graph->strength);
}

ade_graph ade_graph_create(MPI_Comm comm, ade_gid vertices, void (*list_arcs)(const void *context, ade_arc_sink *sink),
                           const void *context)
{
    const ade_lid owned = ade_run_length(comm, vertices);
    ade_graph graph = {.weight = ADE_ALLOC(ade_gid, owned)};
    ade_gid count;
    arc *arcs = deliver_arcs(comm, vertices, list_arcs, context, &count);
    ade_gid *to = group_by_vertex(&graph, owned, arcs, count);
    ade_free(arcs);
    graph.neighbour = ADE_ALLOC(ade_lid, count);
    graph.vertices = ade_lookup_create(comm, vertices, to, count, graph.neighbour);
    ade_free(to);
    merge_repeats(&graph);
    graph.arcs = ade_sum(comm, graph.start[owned]);
    return graph;
}

void ade_graph_destroy(ade_graph *graph)
{
    ade_lookup_destroy(&graph->vertices);
    ade_free(graph->weight);
    ade_free(graph->start);
    ade_free(graph->neighbour);
    ade_free(graph->strength);
    *graph = (ade_graph){0};
}

ade_gid ade_graph_weight(const ade_graph *graph)
{
    ade_gid weight = 0;
    for (ade_lid v = 0; v < graph->vertices.owned; v++)
        weight += graph->weight[v];
    return ade_sum(graph->vertices.comm, weight);
}

ade_gid *ade_graph_part_weights(const ade_graph *graph, int parts, const ade_gid *part)
{
    ade_gid *weights = ADE_ALLOC(ade_gid, parts);
    for (ade_lid v = 0; v < graph->vertices.owned; v++)
        if (part[v] >= 0)
            weights[part[v]] += graph->weight[v];
    ade_reduce(graph->vertices.comm, weights, parts, MPI_INT64_T, MPI_SUM);
    return weights;
}
