/* ade generate */
#include "src/generate/generate.h"
#include "src/cli/command.h"
#include "src/data/dataset.h"

#include <inttypes.h>

typedef struct {
    const char *out;
    bool overwrite;
    ade_generate_settings data;
} generate_settings;

static const ade_option output_options[] = {
    {"out", ADE_TEXT, offsetof(generate_settings, out), "DATA.h5", NULL, "The data file to write", NULL, true},
    {"overwrite", ADE_FLAG, offsetof(generate_settings, overwrite), NULL, NULL, "Replace that file if it exists"},
    {0},
};

static void run(ade_invocation *call, ade_error *err)
{
    const generate_settings *settings = call->settings;
    const ade_generate_settings *data = &settings->data;
    ade_gid pins;
    if (data->features > ADE_MOST_FEATURES || data->classes > ADE_MOST_CLASSES)
        ade_warn("the other commands read at most %d features and %d classes", ADE_MOST_FEATURES, ADE_MOST_CLASSES);
    if (ade_generate(MPI_COMM_WORLD, data, settings->out, settings->overwrite, &pins, err))
        ade_note("Wrote %s: %" PRId64 " nodes, %" PRId64 " hyperedges, %" PRId64 " pins, %" PRId64 " features, %" PRId64
                 " classes",
                 settings->out, data->nodes, data->hyperedges, pins, data->features, data->classes);
}

const ade_command ade_generate_command = {
    .name = "generate",
    .summary = "Write a synthetic hypergraph with classes to learn",
    .details = "The same options give the same data on any number of ranks.",
    .settings_size = sizeof(generate_settings),
    .groups = {{"Output", output_options, 0},
               {"The hypergraph", ade_generate_options, offsetof(generate_settings, data)}},
    .run = run,
};
