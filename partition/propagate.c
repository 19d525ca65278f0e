/* Label propagation, to cluster a graph and to refine its parts. Where room is short, lower vertex ids come first,
 * and ties go by hashes of ids, so the number of ranks changes nothing. */
#include "partition/graph.h"
#include "src/base/random.h"

/* In a round, each vertex may take the label that its neighbours hold most strongly. Vertices go in turns, a random
 * share at a time, so that two neighbours seldom just trade labels. */
enum { TURNS = 4, CLUSTER_ROUNDS = 3, REFINE_ROUNDS = 8 };

typedef struct {
    ade_gid label, gain; /* the label to take, and by how much the cut would shrink */
    ade_lid vertex;
} move;

/* One vertex's arcs, summed by the neighbour's label. */
typedef struct {
    ade_keyed *sums;  /* a hash table; a slot is free while its value is zero */
    ade_gid *touched; /* the slots in use */
} tally;

static ade_gid slots_for(ade_gid degree)
{
    ade_gid slots = 64;
    while (slots < 2 * degree)
        slots *= 2;
    return slots;
}

static tally tally_create(const ade_graph *graph)
{
    ade_gid degree = 0;
    for (ade_lid v = 0; v < graph->vertices.owned; v++)
        degree = ADE_MAX(degree, graph->start[v + 1] - graph->start[v]);
    return (tally){ADE_ALLOC(ade_keyed, slots_for(degree)), ADE_ALLOC(ade_gid, degree + 1)};
}

static void tally_destroy(tally *votes)
{
    ade_free(votes->sums);
    ade_free(votes->touched);
}

static move best_move(const ade_graph *graph, const ade_gid *label, ade_lid v, uint32_t tie_key, const tally *votes)
{
    const ade_gid mask = slots_for(graph->start[v + 1] - graph->start[v]) - 1;
    ade_gid labels = 0;
    for (ade_gid a = graph->start[v]; a < graph->start[v + 1]; a++) {
        const ade_gid theirs = label[graph->neighbour[a]];
        ade_gid slot = (ade_gid)((uint64_t)theirs * 0x9e3779b97f4a7c15ULL >> 32) & mask;
        while (votes->sums[slot].value != 0 && votes->sums[slot].key != theirs)
            slot = (slot + 1) & mask;
        votes->touched[labels] = slot;
        labels += votes->sums[slot].value == 0;
        votes->sums[slot] = (ade_keyed){theirs, votes->sums[slot].value + graph->strength[a]};
    }
    enum { TIE_BITS = 16 };
    ade_gid best = label[v], best_score = 0, own_sum = 0;
    for (ade_gid i = 0; i < labels; i++) {
        ade_keyed *sum = &votes->sums[votes->touched[i]];
        const ade_gid score = sum->value << TIE_BITS | ade_hash32(tie_key, (uint32_t)sum->key) >> (32 - TIE_BITS);
        best = score > best_score ? sum->key : best;
        best_score = ADE_MAX(score, best_score);
        own_sum = sum->key == label[v] ? sum->value : own_sum;
        sum->value = 0;
    }
    return (move){best, (best_score >> TIE_BITS) - own_sum, v};
}

/* Fetches the labels, and replaces each of the `count` vertices in `moves` by its move, if it wants one. */
static ade_lid propose(const ade_graph *graph, ade_gid *label, uint64_t key, move *moves, ade_lid count)
{
    enum { VERTICES_AHEAD = 6 };
    ade_lookup_fetch(&graph->vertices, label);
    tally votes = tally_create(graph);
    ade_lid wanted = 0;
    for (ade_lid i = 0; i < count; i++) {
        const ade_lid v = moves[i].vertex;
        /* Not in a function of its own: GCC drops calls that only prefetch. */
        const ade_lid later = moves[ADE_MIN(i + VERTICES_AHEAD, count - 1)].vertex;
        for (ade_gid a = graph->start[later]; a < ADE_MIN(graph->start[later + 1], graph->start[later] + 32); a++)
            __builtin_prefetch(&label[graph->neighbour[a]]);
        moves[wanted] = best_move(graph, label, v, (uint32_t)ade_hash(key, graph->vertices.first + v), &votes);
        wanted += moves[wanted].label != label[v];
    }
    tally_destroy(&votes);
    return wanted;
}

/* Stores the moves that this turn's vertices want, by ascending vertex, and returns their number. */
static ade_lid propose_for_turn(const ade_graph *graph, ade_gid *label, int turn, move *moves)
{
    const uint64_t key = ade_hash(graph->vertices.total, turn / TURNS);
    ade_lid count = 0;
    for (ade_lid v = 0; v < graph->vertices.owned; v++) {
        moves[count].vertex = v;
        count += (int)((ade_hash(key, graph->vertices.first + v) >> 32) % TURNS) == turn % TURNS;
    }
    return propose(graph, label, key, moves, count);
}

/* A cluster's weight is kept by the rank that owns the vertex with its label. */
typedef struct {
    const ade_graph *graph;
    ade_gid heaviest;
    ade_gid *label;  /* [rows] */
    ade_gid *weight; /* [owned] */
} clustering;

/* Takes each move's label and its vertex's weight to the keeper of that label, and returns those that came here. */
static ade_keyed *tell_keepers(const ade_graph *graph, const move *moves, ade_lid count, ade_route *route)
{
    ade_gid *labels = ADE_ALLOC(ade_gid, count);
    ade_keyed *weights = ADE_ALLOC(ade_keyed, count);
    for (ade_lid i = 0; i < count; i++) {
        labels[i] = moves[i].label;
        weights[i] = (ade_keyed){moves[i].label, graph->weight[moves[i].vertex]};
    }
    *route = ade_route_to_blocks(graph->vertices.comm, graph->vertices.total, labels, count);
    ade_free(labels);
    ade_keyed *received = ade_route_send(route, weights, sizeof *weights);
    ade_free(weights);
    return received;
}

/* Makes the moves into clusters with room. Replaces `moves` by those vertices with their former labels. */
static ade_lid join_clusters(const clustering *clusters, move *moves, ade_lid count)
{
    ade_route route;
    ade_keyed *arrivals = tell_keepers(clusters->graph, moves, count, &route);
    bool *fits = ADE_ALLOC(bool, route.received), *granted = ADE_ALLOC(bool, count);
    for (ade_gid i = 0; i < route.received; i++) {
        ade_gid *weight = &clusters->weight[arrivals[i].key - clusters->graph->vertices.first];
        fits[i] = *weight + arrivals[i].value <= clusters->heaviest;
        *weight += fits[i] ? arrivals[i].value : 0;
    }
    ade_route_answer(&route, fits, sizeof *fits, granted);
    ade_lid moved = 0;
    for (ade_lid i = 0; i < count; i++) {
        const move wish = moves[i];
        if (granted[i]) {
            moves[moved++] = (move){.label = clusters->label[wish.vertex], .vertex = wish.vertex};
            clusters->label[wish.vertex] = wish.label;
        }
    }
    ade_free(granted);
    ade_free(fits);
    ade_free(arrivals);
    ade_route_destroy(&route);
    return moved;
}

static void leave_clusters(const clustering *clusters, const move *former, ade_lid count)
{
    ade_route route;
    ade_keyed *departures = tell_keepers(clusters->graph, former, count, &route);
    for (ade_gid i = 0; i < route.received; i++)
        clusters->weight[departures[i].key - clusters->graph->vertices.first] -= departures[i].value;
    ade_free(departures);
    ade_route_destroy(&route);
}

/* Vertices that are still alone join others that wanted the same cluster. Otherwise the leaves around a full cluster
 * would never get fewer. */
static void pack_lone_vertices(const clustering *clusters, move *moves)
{
    const ade_graph *graph = clusters->graph;
    const ade_gid first = graph->vertices.first;
    ade_lid count = 0;
    for (ade_lid v = 0; v < graph->vertices.owned; v++)
        if (clusters->label[v] == first + v && clusters->weight[v] == graph->weight[v])
            moves[count++].vertex = v;
    count = propose(graph, clusters->label, 0, moves, count);
    ade_route route;
    ade_keyed *wishes = tell_keepers(graph, moves, count, &route);
    ade_gid *ids = ADE_ALLOC(ade_gid, count);
    for (ade_lid i = 0; i < count; i++)
        ids[i] = first + moves[i].vertex;
    ade_gid *labels = ade_route_send(&route, ids, sizeof *ids);
    ade_keyed *packs = ADE_ALLOC(ade_keyed, graph->vertices.owned); /* label and weight of the newest at each cluster */
    for (ade_gid i = 0; i < route.received; i++) {
        ade_keyed *pack = &packs[wishes[i].key - first];
        if (pack->value == 0 || pack->value + wishes[i].value > clusters->heaviest)
            *pack = (ade_keyed){labels[i], 0};
        pack->value += wishes[i].value;
        labels[i] = pack->key;
    }
    ade_route_answer(&route, labels, sizeof *labels, ids);
    for (ade_lid i = 0; i < count; i++)
        clusters->label[moves[i].vertex] = ids[i];
    ade_free(packs);
    ade_free(labels);
    ade_free(ids);
    ade_free(wishes);
    ade_route_destroy(&route);
}

ade_gid *ade_graph_cluster(const ade_graph *graph, ade_gid heaviest)
{
    const ade_lid owned = graph->vertices.owned;
    const clustering clusters = {graph, heaviest, ADE_ALLOC(ade_gid, graph->vertices.rows), ADE_ALLOC(ade_gid, owned)};
    for (ade_lid v = 0; v < owned; v++) {
        clusters.label[v] = graph->vertices.first + v;
        clusters.weight[v] = graph->weight[v];
    }
    move *moves = ADE_ALLOC(move, owned);
    for (int turn = 0; turn < CLUSTER_ROUNDS * TURNS; turn++) {
        const ade_lid wanted = propose_for_turn(graph, clusters.label, turn, moves);
        leave_clusters(&clusters, moves, join_clusters(&clusters, moves, wanted));
    }
    pack_lone_vertices(&clusters, moves);
    ade_free(moves);
    ade_free(clusters.weight);
    return clusters.label;
}

/* Makes the moves into parts with room, and returns this rank's gain. */
static ade_gid change_parts(const ade_graph *graph, int parts, ade_gid capacity, const move *moves, ade_lid count,
                            ade_gid *part)
{
    ade_gid *weight = ade_graph_part_weights(graph, parts, part), *arrived = ADE_ALLOC(ade_gid, parts);
    for (ade_lid i = 0; i < count; i++)
        arrived[moves[i].label] += graph->weight[moves[i].vertex];
    ade_sum_before(graph->vertices.comm, arrived, parts);
    ade_gid gain = 0;
    for (ade_lid i = 0; i < count; i++) {
        const ade_gid to = moves[i].label;
        arrived[to] += graph->weight[moves[i].vertex];
        if (weight[to] + arrived[to] <= capacity) {
            part[moves[i].vertex] = to;
            gain += moves[i].gain;
        }
    }
    ade_free(arrived);
    ade_free(weight);
    return gain;
}

void ade_graph_refine(const ade_graph *graph, int parts, ade_gid *part)
{
    const ade_gid capacity = ade_part_capacity(ade_graph_weight(graph), parts);
    move *moves = ADE_ALLOC(move, graph->vertices.owned);
    ade_gid total_gain = 0;
    for (int round = 0; round < REFINE_ROUNDS; round++) {
        ade_gid gain = 0;
        for (int turn = round * TURNS; turn < (round + 1) * TURNS; turn++)
            gain += change_parts(graph, parts, capacity, moves, propose_for_turn(graph, part, turn, moves), part);
        gain = ade_sum(graph->vertices.comm, gain);
        total_gain += gain;
        if (gain <= total_gain / 50)
            break;
    }
    ade_free(moves);
}
