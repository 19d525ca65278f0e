/* The encoders, each written once for every expansion, device and number of ranks. docs/models.md has the formulas.
 * A layer's dropout is drawn by the operation that makes its input, in the same pass as the ReLU. */
#include "src/model/builders.h"

typedef struct {
    ade_net *net;
    ade_tape *tape;
    const ade_model_options *o;
    const ade_expansion *graph;
    ade_incidence incidence;
    ade_var *dense_features; /* after dropout */
    int hidden, classes;
} encoder;

static const char *numbered(const encoder *e, const char *name, int number)
{
    return ade_arena_format(&e->tape->pool.host, "%s%d", name, number);
}

static ade_var *parameter(const encoder *e, const char *owner, const char *role, int rows, int cols)
{
    return ade_parameter_add(&e->net->parameters, e->tape, owner, role, rows, cols);
}

static ade_then biased(const encoder *e, const char *owner, int width)
{
    return (ade_then){.bias = parameter(e, owner, "bias", 0, width)};
}

static ade_then output_biased(const encoder *e, const char *owner)
{
    const ade_then then = biased(e, owner, e->classes);
    e->net->output_bias = then.bias;
    return then;
}

/* What makes a hidden layer the next one's input. */
static ade_then activated(const encoder *e, ade_then then)
{
    then.relu = true;
    then.dropout = (ade_real)e->o->dropout;
    return then;
}

static ade_var *dropped(const encoder *e, ade_var *x, double rate)
{
    return rate > 0 && e->net->request.training ? ade_op_copy(e->tape, x, (ade_then){.dropout = (ade_real)rate}) : x;
}

static ade_var *label_term(const encoder *e, int width)
{
    ade_net *net = e->net;
    uint8_t *scored = ADE_DEVICE_NEW(&e->tape->pool, uint8_t, net->nodes.owned);
    ade_var *shown =
        ade_op_show_labels(e->tape, &net->nodes, &net->targets, e->classes, (ade_real)(1 - e->o->label_input), scored);
    net->scored = scored;
    return ade_op_linear(e->tape, shown, parameter(e, "labels", "weight", e->classes, width), (ade_then){0});
}

/* The gate goes into the weights, as (X diag(g)) W = X (diag(g) W). The vertices' features are means of the nodes', so
 * the product is taken before they are lifted. */
static ade_var *project_features(encoder *e, const char *name, int width, bool with_labels, ade_then then)
{
    ade_net *net = e->net;
    const ade_features *x = net->shard->device_features ? net->shard->device_features : &net->shard->features;
    ade_var *w = net->input_weights[net->input_weights[0] != NULL] = parameter(e, name, "weight", x->cols, width);
    if (e->graph->gate)
        w = ade_op_gate_rows(e->tape, w, e->graph->gate);
    ade_then at_nodes = e->graph->lift.map ? (ade_then){0} : then;
    if (with_labels && e->o->label_input > 0)
        at_nodes.addend = label_term(e, width);
    if (!x->sparse && !e->dense_features)
        e->dense_features =
            dropped(e, ade_var_wrap(e->tape, &net->nodes, (ade_mat){x->value, x->owned, x->cols}), e->o->input_dropout);
    ade_var *y = x->sparse ? ade_op_sparse_linear(e->tape, &net->nodes, x, (ade_real)e->o->input_dropout, w, at_nodes)
                           : ade_op_linear(e->tape, e->dense_features, w, at_nodes);
    return e->graph->lift.map ? ade_op_product(e->tape, e->graph->lift, y, then) : y;
}

/* `x` is NULL for the features. */
static ade_var *linear(encoder *e, const char *name, ade_var *x, int width, ade_then then)
{
    if (!x)
        return project_features(e, name, width, true, then);
    e->net->embedding = x;
    return ade_op_linear(e->tape, x, parameter(e, name, "weight", x->value.cols, width), then);
}

/* What a layer does after its linear map. */
typedef struct {
    const char *name;
    int heads;
    ade_then then;
} layer;
typedef ade_var *propagation(const encoder *e, ade_var *x, layer l);

static ade_var *stack(encoder *e, propagation *propagate)
{
    ade_var *x = NULL;
    for (int number = 0; number < e->o->layers; number++) {
        const bool last = number == e->o->layers - 1;
        const int width = last ? e->classes : e->hidden;
        layer l = {numbered(e, "layer", number), last ? 1 : (int)e->o->heads};
        l.then = last ? output_biased(e, l.name) : activated(e, biased(e, l.name, width));
        x = propagate ? propagate(e, linear(e, l.name, x, width, (ade_then){0}), l)
                      : linear(e, l.name, x, width, l.then);
    }
    return x;
}

static ade_var *convolve(const encoder *e, ade_var *x, layer l)
{
    return ade_op_product(e->tape, e->graph->adjacency, x, l.then);
}

static ade_var *head_scores(const encoder *e, ade_var *x, layer l, const char *role)
{
    ade_var *vectors = parameter(e, l.name, role, l.heads, x->value.cols / l.heads);
    return ade_op_linear(e->tape, x, ade_op_head_matrix(e->tape, vectors), (ade_then){0});
}

/* Each row of `self` averages rows of `others`, weighing them by `prior` and by attention. */
static ade_var *attend(const encoder *e, ade_operator prior, ade_var *self, ade_var *others, layer l)
{
    ade_var *of_self = head_scores(e, self, l, "att_self"), *of_others = head_scores(e, others, l, "att_other");
    const ade_operator shares = {prior.map, ade_op_attention(e->tape, prior.map, prior.values, of_self, of_others)};
    return ade_op_product(e->tape, shares, others, l.then);
}

static ade_var *attend_to_neighbours(const encoder *e, ade_var *x, layer l)
{
    return attend(e, e->graph->adjacency, x, x, l);
}

static ade_var *pass_through_hyperedges(const encoder *e, ade_var *x, layer l)
{
    const ade_incidence *i = &e->incidence;
    return ade_op_round_trip(e->tape, i->to_hyperedges, i->to_nodes, i->own, x, l.then, &e->net->hyperedge_features);
}

static ade_var *attend_to_hyperedges(const encoder *e, ade_var *x, layer l)
{
    e->net->hyperedge_features = ade_op_product(e->tape, e->incidence.to_hyperedges, x, (ade_then){0});
    return attend(e, e->incidence.to_nodes, x, e->net->hyperedge_features, l);
}

static layer with_own_row(const encoder *e, ade_var *x, layer l)
{
    l.then.addend = ade_op_stretch(e->tape, x, parameter(e, l.name, "eps", 0, 1));
    return l;
}

static ade_var *add_up_hyperedges(const encoder *e, ade_var *x, layer l)
{
    return pass_through_hyperedges(e, x, with_own_row(e, x, l));
}

/* (1 + epsilon) x + A x. Where A has a gradient anyway, its diagonal carries the first term for nothing. */
static ade_var *add_up_neighbours(const encoder *e, ade_var *x, layer l)
{
    const ade_expansion *g = e->graph;
    if (!g->adjacency.values->learned)
        return convolve(e, x, with_own_row(e, x, l));
    ade_var *epsilon = parameter(e, l.name, "eps", 0, 1);
    ade_var *values = ade_op_learned_loops(e->tape, &g->edges, g->vertices, g->adjacency.values, epsilon);
    return ade_op_product(e->tape, (ade_operator){g->adjacency.map, values, values}, x, l.then);
}

static ade_var *appnp(encoder *e)
{
    ade_var *start = stack(e, NULL), *z = start;
    for (int hop = 0; hop < e->o->hops; hop++)
        z = convolve(e, z, (layer){.then = {start, true, (ade_real)e->o->alpha}});
    return z;
}

static ade_var *gin(encoder *e)
{
    ade_var *x = NULL, *logits = project_features(e, "readout0", e->classes, false, output_biased(e, "readout0"));
    for (int number = 0; number < e->o->layers; number++) {
        layer l = {numbered(e, "layer", number)};
        l.then = activated(e, biased(e, l.name, e->hidden));
        x = linear(e, l.name, x, e->hidden, (ade_then){0});
        x = add_up_neighbours(e, x, l);
        const char *mlp = ade_arena_format(&e->tape->pool.host, "%s.mlp", l.name);
        x = linear(e, mlp, x, e->hidden, activated(e, biased(e, mlp, e->hidden)));
        logits = linear(e, numbered(e, "readout", number + 1), x, e->classes, (ade_then){.addend = logits});
    }
    return logits;
}

static ade_var *unigcnii(encoder *e)
{
    ade_then first = biased(e, "input", e->hidden);
    first.relu = true;
    ade_var *skip = linear(e, "input", NULL, e->hidden, first), *x = dropped(e, skip, e->o->dropout);
    const ade_then plain = {0}, active = activated(e, plain);
    for (int number = 0; number < e->o->layers; number++) {
        const double beta = isnan(e->o->beta) ? log(0.5 / (number + 1) + 1) : e->o->beta;
        ade_var *w = parameter(e, numbered(e, "layer", number), "weight", e->hidden, e->hidden);
        x = pass_through_hyperedges(e, x, (layer){.then = {skip, true, (ade_real)e->o->alpha}});
        x = ade_op_linear(e->tape, x, ade_op_blend_identity(e->tape, w, (ade_real)beta),
                          e->o->row_norm ? plain : active);
        if (e->o->row_norm)
            x = ade_op_unit_rows(e->tape, x, active);
    }
    return linear(e, "output", x, e->classes, output_biased(e, "output"));
}

static ade_var *encode(encoder *e)
{
    static propagation *const stacked[] = {
        [ADE_GCN] = convolve,
        [ADE_GAT] = attend_to_neighbours,
        [ADE_MLP] = NULL,
        [ADE_HGNN] = pass_through_hyperedges,
        [ADE_UNIGCN] = pass_through_hyperedges,
        [ADE_UNIGAT] = attend_to_hyperedges,
        [ADE_UNIGIN] = add_up_hyperedges,
    };
    switch (e->o->model) {
    case ADE_GIN:
        return gin(e);
    case ADE_APPNP:
        return appnp(e);
    case ADE_UNIGCNII:
        return unigcnii(e);
    default:
        return stack(e, stacked[e->o->model]);
    }
}

static ade_var *at_nodes(const encoder *e, ade_var *x)
{
    return e->graph->lower.map ? ade_op_product(e->tape, e->graph->lower, x, (ade_then){0}) : x;
}

void ade_build_encoder(ade_net *net)
{
    const ade_model_options *o = &net->request.options;
    encoder e = {net, &net->tape, o, &net->expansion, .hidden = (int)o->hidden, .classes = net->request.classes};
    if (o->model >= ADE_HGNN)
        e.incidence = ade_build_incidence(net);
    net->logits = at_nodes(&e, encode(&e));
    net->embedding = !net->embedding ? net->logits : net->request.embedding ? at_nodes(&e, net->embedding) : NULL;
    net->logits->uses++;
    if (net->embedding)
        net->embedding->uses++;
}
