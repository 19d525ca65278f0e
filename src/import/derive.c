/* Features that no file gave: random vectors smoothed over the structure, or a benchmark's noisy labels. */
#include "src/base/random.h"
#include "src/import/smoothing.h"

#include <math.h>
#include <string.h>

enum { VALUES_PER_WRITE = 1 << 20 };

/* A node's random numbers follow from its id, not from where it stands in any file. */
static uint64_t node_key(const ade_importer *im, int32_t place)
{
    return ade_hash(im->settings.seed, ade_text_hash(ade_names_text(&im->nodes, im->node_at[place])));
}

static bool store_bands(const ade_importer *im, ade_gid bands, ade_scratch *scratch)
{
    ade_smoother s = ade_smoother_create(&im->hyperedges, im->node_count);
    for (ade_gid number = 0; number < bands && !im->err->failed; number++) {
        for (int32_t place = 0; place < s.nodes; place++) {
            const uint64_t bits = ade_hash(node_key(im, place), number);
            for (int d = 0; d < ADE_BAND; d++)
                s.x[place].at[d] = (float)(bits >> d & 1) * 2 - 1;
        }
        ade_smoother_run(&s, im->settings.smoothing_steps);
        ade_scratch_append(scratch, s.x, s.nodes * sizeof *s.x);
    }
    ade_smoother_destroy(&s);
    return !im->err->failed;
}

/* Fills `count` rows from the place `first` on. */
typedef void (*row_maker)(const ade_importer *im, void *context, ade_gid first, ade_gid count, ade_gid width,
                          float *rows);

void ade_load_derived(const ade_importer *im, void *scratch, ade_gid first, ade_gid count, ade_gid width, float *rows)
{
    ade_band *bands = ADE_ALLOC(ade_band, count);
    for (ade_gid start = 0; start < width; start += ADE_BAND) {
        const ade_gid offset = (start / ADE_BAND * im->node_count + first) * (ade_gid)sizeof *bands;
        ade_scratch_read(scratch, offset, bands, count * sizeof *bands);
        for (ade_gid i = 0; i < count; i++)
            memcpy(rows + i * width + start, bands[i].at, ADE_MIN(ADE_BAND, width - start) * sizeof *rows);
    }
    for (ade_gid i = 0; i < count; i++)
        ade_normalise_row(rows + i * width, width);
    ade_free(bands);
}

static bool write_rows(const ade_importer *im, const ade_h5 *file, ade_gid width, row_maker make, void *context)
{
    const ade_gid step = ADE_MIN(ADE_MAX(VALUES_PER_WRITE / ADE_MAX(width, ADE_BAND), 1), im->node_count);
    float *rows = ADE_ALLOC(float, (size_t)step *width);
    ade_h5_array array;
    ade_h5_array_create(file, "/features", H5T_NATIVE_FLOAT, im->node_count, width, &array);
    for (ade_gid first = 0; first < im->node_count && !im->err->failed; first += step) {
        const ade_gid count = ADE_MIN(step, im->node_count - first);
        make(im, context, first, count, width, rows);
        ade_h5_write(&array, first, count, H5T_NATIVE_FLOAT, rows);
    }
    ade_h5_array_close(&array);
    ade_free(rows);
    return !im->err->failed;
}

bool ade_derive_features(ade_importer *im, const ade_h5 *file, ade_gid width, ade_scratch *scratch)
{
    const ade_import_settings *settings = &im->settings;
    /* ade_warn_of_derived_features reads the number at its start. */
    const char *recipe = ade_arena_format(
        &im->arena, "%" PRId64 " random signs per node, smoothed over the hyperedges in %s, seed %" PRId64, width,
        ade_counted(im, settings->smoothing_steps, "step"), settings->seed);
    ade_import_note(im, "%s derived from the structure alone: %s",
                    im->feature_rows ? "  the last are" : "features: none given, so", recipe);
    return store_bands(im, (width + ADE_BAND - 1) / ADE_BAND, scratch) &&
           ade_h5_write_text(file, "derived_features", recipe);
}

bool ade_write_derived_features(ade_importer *im, const ade_h5 *file)
{
    const ade_gid width = im->settings.feature_count ? im->settings.feature_count : ADE_DERIVED_FEATURES;
    ade_scratch scratch = {im->settings.out, im->err};
    const bool ok =
        ade_derive_features(im, file, width, &scratch) && write_rows(im, file, width, ade_load_derived, &scratch);
    ade_scratch_close(&scratch);
    return ok;
}

/* Box and Muller's transform. */
static double normal(uint64_t key)
{
    return sqrt(-2 * log(1 - ade_uniform(ade_hash(key, 0)))) * cos(2 * M_PI * ade_uniform(ade_hash(key, 1)));
}

static void make_noisy(const ade_importer *im, void *context, ade_gid first, ade_gid count, ade_gid width, float *rows)
{
    for (ade_gid place = first; place < first + count; place++, rows += width) {
        const uint64_t key = node_key(im, (int32_t)place);
        for (ade_gid d = 0; d < width; d++)
            rows[d] = (float)(im->settings.noisy_labels * normal(ade_hash(key, d)));
        for (ade_gid i = im->labels.indptr[place]; i < im->labels.indptr[place + 1]; i++)
            rows[im->labels.indices[i]] += 1;
    }
}

bool ade_write_noisy_labels(ade_importer *im, const ade_h5 *file)
{
    const ade_import_settings *settings = &im->settings;
    const ade_gid width = settings->feature_count ? settings->feature_count : ADE_NOISY_LABEL_FEATURES;
    if (!im->labels.indptr)
        return ade_fail(im->err, "--noisy-labels needs --labels");
    if (width < im->class_names.count)
        return ade_fail(im->err, "--noisy-labels needs a feature for each class; pass --feature-count %" PRId64,
                        im->class_names.count);
    const char *recipe = ade_arena_format(&im->arena,
                                          "each node's one-hot label in %" PRId64
                                          " columns, plus Gaussian noise of deviation %g, seed %" PRId64,
                                          width, settings->noisy_labels, settings->seed);
    ade_import_note(im, "features: %s", recipe);
    ade_import_warn(im, "these features give away the labels, test labels too, so they serve only as a benchmark");
    return write_rows(im, file, width, make_noisy, NULL) && ade_h5_write_text(file, "noisy_label_features", recipe);
}
