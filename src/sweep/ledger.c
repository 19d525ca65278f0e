/* Keeps a sweep's trials, and finds its winner. */
#include "src/sweep/ledger.h"

#include "src/base/csv.h"
#include "src/base/json.h"
#include "src/train/recipe.h"
#include "src/train/scores.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define TRIAL_FILES "[0-9]*.json"
enum { DEFINITION, TRIALS, TABLE, WINNER, SUMMARY, FILES };
static const char *const names[FILES + 1] = {"sweep.json", "trials", "trials.csv", "best.json", "summary.json"};

static ade_path path_of(const char *folder, int file)
{
    return ade_path_join(folder, names[file]);
}

bool ade_ledger_lock(ade_folder *folder, const char *path, const char *const *inputs, size_t count, ade_error *err)
{
    return ade_folder_open(folder, path, names, err) && ade_folder_spares(path, names, inputs, count, err);
}

static ade_path trial_path(const char *folder, int64_t trial)
{
    char name[48];
    snprintf(name, sizeof name, "trials/%" PRId64 ".json", trial);
    return ade_path_join(folder, name);
}

static int64_t trial_count(const json_t *definition)
{
    return json_integer_value(json_object_get(definition, "trials"));
}

bool ade_ledger_has(const char *folder, int64_t trial)
{
    return ade_file_exists(trial_path(folder, trial).text);
}

bool ade_ledger_add(const char *folder, int64_t trial, const json_t *result, ade_error *err)
{
    return ade_json_write(trial_path(folder, trial).text, result, err);
}

json_t *ade_ledger_definition(const char *folder, ade_error *err)
{
    return ade_json_read(path_of(folder, DEFINITION).text, err);
}

/* Compared as they are written, which rounds numbers. NULL if there is none. */
static const char *first_difference(json_t *ours, const json_t *theirs, const char *ignored)
{
    const char *key;
    json_t *value;
    json_object_foreach (ours, key, value) {
        char *one = json_dumps(value, ADE_JSON_AS_TYPED);
        char *other = json_dumps(json_object_get(theirs, key), ADE_JSON_AS_TYPED);
        const bool differs = strcmp(key, ignored) != 0 && (!one || !other || strcmp(one, other) != 0);
        free(one);
        free(other);
        if (differs)
            return key;
    }
    return NULL;
}

/* A later job may ask for more trials. */
bool ade_ledger_matches(const char *folder, json_t *definition, json_t *most_trials, ade_error *err)
{
    json_t *stored = ade_ledger_definition(folder, err);
    const char *option =
        first_difference(json_object_get(definition, "options"), json_object_get(stored, "options"), "");
    const char *key = first_difference(definition, stored, "trials");
    if (key)
        ade_error_set(err, "%s: holds another sweep, which differs in its %s%s", folder, option ? "--" : "",
                      option                       ? option
                      : strcmp(key, "random") == 0 ? "order, which --trials makes random"
                                                   : key);
    json_integer_set(most_trials, ADE_MAX(json_integer_value(most_trials), trial_count(stored)));
    json_decref(stored);
    return !err->failed;
}

bool ade_ledger_accepts(const char *folder, json_t *definition, bool resume, bool overwrite, ade_error *err)
{
    const bool begun = ade_file_exists(path_of(folder, DEFINITION).text);
    if (begun && resume)
        return ade_ledger_matches(folder, definition, NULL, err);
    for (int file = 0; file < FILES && !overwrite; file++)
        if (ade_file_exists(path_of(folder, file).text))
            return ade_fail(err, "%s: holds an earlier result (%s); pass --overwrite to replace it%s", folder,
                            names[file], begun ? ", or --resume to continue it" : "");
    return true;
}

/* The definition goes last, so that no trial is ever left without it. */
static void remove_sweep(const char *folder)
{
    ade_remove_matches(path_of(folder, TRIALS).text, TRIAL_FILES);
    for (int file = FILES; file-- > 0;)
        unlink(path_of(folder, file).text);
}

bool ade_ledger_begin(const char *folder, const json_t *definition, bool resume, ade_error *err)
{
    const ade_path path = path_of(folder, DEFINITION), trials = path_of(folder, TRIALS);
    if (!resume || !ade_file_exists(path.text))
        remove_sweep(folder);
    ade_output_remove_leftovers(trials.text, TRIAL_FILES);
    return ade_json_write(path.text, definition, err) && ade_make_folder(trials.text, err);
}

bool ade_ledger_merge(const char *folder, const json_t *definition, const char *other, ade_error *err)
{
    for (int64_t trial = 0; trial < trial_count(definition) && !err->failed; trial++) {
        json_t *result = ade_ledger_has(other, trial) ? ade_json_read(trial_path(other, trial).text, err) : NULL;
        if (result)
            ade_ledger_add(folder, trial, result, err);
        json_decref(result);
    }
    return !err->failed;
}

const char *ade_ledger_score(const json_t *definition)
{
    const char *select = json_string_value(json_object_get(json_object_get(definition, "options"), "select"));
    return select && strcmp(select, "macro-f1") == 0 ? "valid_macro_f1_mean" : "valid_accuracy_mean";
}

static void print_option(FILE *stream, const json_t *value)
{
    fputc(',', stream);
    if (json_is_string(value))
        ade_csv_write_text(stream, json_string_value(value));
    else if (value && !json_is_null(value))
        json_dumpf(value, stream, ADE_JSON_AS_TYPED);
}

/* A column for each option that some trial sets. The others' cells hold the sweep's fixed value. */
static void print_table(FILE *stream, const json_t *results, const json_t *fixed)
{
    static const char *const numbers[] = {"valid_accuracy_mean",
                                          "valid_accuracy_std",
                                          "test_accuracy_mean",
                                          "test_accuracy_std",
                                          "valid_macro_f1_mean",
                                          "test_macro_f1_mean",
                                          "seconds"};
    json_t *columns = json_object(), *result, *value;
    const char *name;
    size_t row;
    json_array_foreach (results, row, result)
        json_object_update(columns, json_object_get(result, "options"));
    fputs("trial", stream);
    json_object_foreach (columns, name, value)
        fprintf(stream, ",%s", name);
    for (size_t i = 0; i < ADE_COUNT(numbers); i++)
        fprintf(stream, ",%s", numbers[i]);
    fputs(",error\n", stream);
    json_array_foreach (results, row, result) {
        fprintf(stream, "%.0f", ade_json_get_number(result, "trial"));
        json_object_foreach (columns, name, value) {
            const json_t *own = json_object_get(json_object_get(result, "options"), name);
            print_option(stream, own ? own : json_object_get(fixed, name));
        }
        for (size_t i = 0; i < ADE_COUNT(numbers); i++)
            ade_csv_append_number(stream, ade_json_get_number(result, numbers[i]));
        print_option(stream, json_object_get(result, "error"));
        fputc('\n', stream);
    }
    json_decref(columns);
}

/* What differs from the defaults and has an effect. The seed and the runs belong to the search. */
static json_t *winning_config(const json_t *fixed, const json_t *winner, ade_error *err)
{
    ade_recipe recipe = ade_recipe_defaults();
    json_t *defaults = ade_recipe_export(&recipe), *config = json_object(), *value;
    ade_recipe_apply(&recipe, fixed, "sweep.json", err);
    ade_recipe_apply(&recipe, json_object_get(winner, "options"), "the best trial", err);
    json_t *options = ade_recipe_export(&recipe);
    const char *name;
    json_object_foreach (options, name, value)
        if (!json_equal(value, json_object_get(defaults, name)) && ade_recipe_uses(&recipe, false, name) &&
            strcmp(name, "seed") != 0 && strcmp(name, "runs") != 0)
            json_object_set(config, name, value);
    json_decref(options);
    json_decref(defaults);
    return config;
}

static void write_winner(const char *folder, const json_t *definition, const json_t *winner, ade_error *err)
{
    const ade_path path = path_of(folder, WINNER);
    json_t *config = winning_config(json_object_get(definition, "options"), winner, err);
    if (!err->failed && ade_json_write(path.text, config, err))
        ade_note("The best is trial %.0f, with %s on validation; train it with --config %s",
                 ade_json_get_number(winner, "trial"),
                 ade_percent(ade_json_get_number(winner, ade_ledger_score(definition))).text, path.text);
    json_decref(config);
}

bool ade_ledger_conclude(const char *folder, const json_t *definition, int64_t part, int64_t parts, ade_error *err)
{
    const char *score = ade_ledger_score(definition);
    json_t *results = json_array(), *winner = NULL;
    bool finished = true;
    for (int64_t trial = 0; trial < trial_count(definition); trial++) {
        json_t *result = ade_ledger_has(folder, trial) ? ade_json_read(trial_path(folder, trial).text, err) : NULL;
        finished &= result || trial % parts != part;
        if (ade_json_get_number(result, score) > (winner ? ade_json_get_number(winner, score) : -1))
            winner = result;
        json_array_append_new(results, result);
    }
    ade_output table = {0};
    if (!err->failed && ade_output_open(&table, path_of(folder, TABLE).text, true, err))
        print_table(table.stream, results, json_object_get(definition, "options"));
    if (ade_output_close(&table, err) && winner)
        write_winner(folder, definition, winner, err);
    const char *cause = json_string_value(json_object_get(json_array_get(results, 0), "error"));
    if (finished && parts == 1 && !winner && cause)
        ade_error_set(err, "every trial failed; the first: %s", cause);
    json_t *summary =
        json_pack("{sb sI sO?}", "finished", finished, "trials", (json_int_t)json_array_size(results), "best", winner);
    if (!err->failed && ade_json_write(path_of(folder, SUMMARY).text, summary, err) && !finished)
        ade_note("Some trials are still to run; the same command with --resume continues");
    json_decref(summary);
    json_decref(results);
    return !err->failed;
}
