/* Matches features and classes by name. */
#include "src/predict/matching.h"

#include <stdlib.h>

/* A list of names, each perhaps with a category. */
typedef struct {
    int count;
    char **names, **categories;
} name_list;

static const char *category_at(name_list list, int i)
{
    return list.categories ? list.categories[i] : "";
}

/* The place in `to` of each of `from`, or -1. Equal names are matched in their order. */
static ade_lid *match(name_list from, name_list to, ade_arena *arena)
{
    ade_arena scratch = {0};
    json_t *first = json_object();
    ade_lid *next = ADE_NEW(&scratch, ade_lid, to.count), *places = ADE_NEW(arena, ade_lid, from.count);
    for (int i = to.count; i-- > 0;) {
        const char *key = ade_arena_format(&scratch, "%s\x1f%s", to.names[i], category_at(to, i));
        next[i] = (ade_lid)json_integer_value(json_object_get(first, key)) - 1;
        json_object_set_new_nocheck(first, key, json_integer(i + 1));
    }
    for (int i = 0; i < from.count; i++) {
        json_t *place =
            json_object_get(first, ade_arena_format(&scratch, "%s\x1f%s", from.names[i], category_at(from, i)));
        places[i] = (ade_lid)json_integer_value(place) - 1;
        if (places[i] >= 0)
            json_integer_set(place, next[places[i]] + 1);
    }
    json_decref(first);
    ade_arena_release(&scratch);
    return places;
}

static void check_none_missing(const ade_dataset *data, const ade_model *model, name_list have, name_list need,
                               ade_arena *arena, ade_error *err)
{
    const ade_lid *found = match(need, have, arena);
    json_t *text_columns = json_object();
    for (int f = 0; f < have.count; f++)
        if (*category_at(have, f))
            json_object_set_new_nocheck(text_columns, have.names[f], json_true());
    for (int f = 0; f < need.count; f++)
        if (found[f] < 0 && !(*category_at(need, f) && json_object_get(text_columns, need.names[f])))
            ade_error_set(err, "%s: lacks the %s '%.100s' of the model %s (the data has %d features, and the model %d)",
                          data->file.path, *category_at(need, f) ? "column of categories" : "feature", need.names[f],
                          model->file.path, have.count, need.count);
    json_decref(text_columns);
}

bool ade_match_features(ade_dataset *data, const ade_model *model, ade_arena *arena, ade_error *err)
{
    const name_list need = {(int)model->features, model->feature_names, model->feature_categories};
    const name_list have = {data->features, ade_dataset_texts(data, "/feature_names", 0, data->features, arena),
                            ade_dataset_texts(data, "/feature_categories", 0, data->features, arena)};
    if (!need.names || !have.names)
        return have.count == need.count ||
               ade_fail(err, "%s: has %.0f nodes x %d features, and the model %s takes %d features x %d classes",
                        data->file.path, (double)data->slice.nodes, have.count, model->file.path, need.count,
                        (int)model->classes);
    check_none_missing(data, model, have, need, arena, err);
    const ade_lid *column_of = match(have, need, arena);
    int unknown = 0, example = 0;
    bool moved = have.count != need.count;
    for (int f = have.count; f-- > 0;) {
        moved |= column_of[f] != f;
        unknown += column_of[f] < 0;
        example = column_of[f] < 0 ? f : example;
    }
    if (unknown > 0 && !err->failed)
        ade_warn("%s: %d features that the model does not know are left out, such as '%.100s%s%.100s'", data->file.path,
                 unknown, have.names[example], *category_at(have, example) ? " = " : "", category_at(have, example));
    data->column_of = moved ? column_of : NULL;
    data->features = need.count;
    return !err->failed;
}

/* They are the last columns, and the attribute starts with their number. Without one, it stands for all. */
void ade_warn_of_derived_features(const ade_dataset *data, ade_arena *arena)
{
    const char *how = ade_h5_read_text(&data->file, "derived_features", arena);
    if (!how)
        return;
    const long stated = strtol(how, NULL, 10);
    const int derived = stated > 0 && stated < data->stored_features ? (int)stated : data->stored_features;
    int used = 0;
    for (int f = data->stored_features - derived; f < data->stored_features; f++)
        used += !data->column_of || data->column_of[f] >= 0;
    if (used == data->features)
        ade_warn("%s: its features were derived from its own structure, so they mean nothing to a model of other data",
                 data->file.path);
    else if (used > 0)
        ade_warn(
            "%s: %d of the %d features came from its own structure, and those mean nothing to a model of other data",
            data->file.path, used, data->features);
}

uint32_t *ade_match_classes(const ade_dataset *data, const ade_model *model, ade_arena *arena, ade_error *err)
{
    const name_list known = {(int)model->classes, model->class_names};
    const name_list have = {data->classes, ade_dataset_texts(data, "/class_names", 0, data->classes, arena)};
    const ade_lid *class_of = known.names && have.names ? match(have, known, arena) : NULL;
    const size_t words = ade_label_words(known.count);
    uint32_t *bits = ADE_NEW(arena, uint32_t, data->slice.node_count * words);
    if (!class_of && have.count > known.count) {
        ade_error_set(err, "%s: has %d features x %d classes, and the model %s %d x %d", data->file.path,
                      data->features, have.count, model->file.path, data->features, known.count);
        return bits;
    }
    for (int c = 0; class_of && c < have.count; c++)
        if (class_of[c] < 0 && data->class_sizes[c] > 0) {
            ade_warn("%s: has classes that the model does not know and cannot predict, such as '%.100s'",
                     data->file.path, have.names[c]);
            break;
        }
    for (ade_lid v = 0; v < data->slice.node_count; v++)
        for (int c = ade_next_label(data, v, -1); c >= 0; c = ade_next_label(data, v, c)) {
            const int to = class_of ? class_of[c] : c;
            if (to >= 0)
                bits[v * words + to / 32] |= (uint32_t)1 << (to % 32);
        }
    return bits;
}
