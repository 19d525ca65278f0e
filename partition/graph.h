/* A distributed weighted graph, and the steps that split it. All are collective unless marked, and none gives a
 * result that depends on the number of ranks. */
#ifndef ADE_PARTITION_GRAPH_H
#define ADE_PARTITION_GRAPH_H

#include "partition/lookup.h"

/* A rank has its run of the vertices with their arcs. An edge is two arcs of equal weight. */
typedef struct {
    ade_lookup vertices; /* has a row for every neighbour */
    ade_gid arcs;        /* on all ranks */
    ade_gid *weight;     /* [owned], positive */
    ade_gid *start;      /* [owned + 1] */
    ade_lid *neighbour;  /* by arc: a row of `vertices` */
    int32_t *strength;   /* by arc, positive */
} ade_graph;

typedef struct ade_arc_sink ade_arc_sink;
/* Local. Any rank may give any arc. Repeated arcs add up. */
void ade_arc_add(ade_arc_sink *sink, ade_gid from, ade_gid to, int32_t strength);

/* Calls `list_arcs` twice, which must give the same arcs each time. The vertices' weights start at zero. */
ade_graph ade_graph_create(MPI_Comm comm, ade_gid vertices, void (*list_arcs)(const void *context, ade_arc_sink *sink),
                           const void *context);
void ade_graph_destroy(ade_graph *graph);
ade_gid ade_graph_weight(const ade_graph *graph);

/* Groups the vertices into clusters that weigh at most `heaviest`, single vertices apart. Returns [rows] labels,
 * which are vertex ids; those past the owned ones are stale. */
ade_gid *ade_graph_cluster(const ade_graph *graph, ade_gid heaviest);

/* The part of each owned vertex goes into `part` [rows] in these three. */

/* Gives METIS the vertices that have arcs, on one rank, with a sample of the arcs if there are over `most_arcs`. */
void ade_graph_split_serially(const ade_graph *graph, int parts, ade_gid most_arcs, ade_gid *part);
/* Coarsens until there are at most `most_arcs`, splits serially, and refines on the way back. */
void ade_graph_split_in_levels(const ade_graph *graph, int parts, ade_gid most_arcs, ade_gid *part);
/* Shrinks the cut of the given parts, and lets none grow past ade_part_capacity. */
void ade_graph_refine(const ade_graph *graph, int parts, ade_gid *part);

/* Returns the weight of each of the parts. Vertices with a negative part do not count. */
ade_gid *ade_graph_part_weights(const ade_graph *graph, int parts, const ade_gid *part);
/* Local. The mean weight of a part plus 3%. */
static inline ade_gid ade_part_capacity(ade_gid total, int parts)
{
    return (total + total * 3 / 100) / parts + 1;
}

#endif
