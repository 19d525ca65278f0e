/* Hyperedges as text: a list of members on each line, and the checks that such a file was read as it was meant. */
#include "src/import/importer.h"

#include <string.h>

/* "1 2 3" as one id means that the file mixes separators. */
static bool is_several_numbers(const char *cell)
{
    return !cell[strspn(cell, "0123456789 ,;\t")] && strpbrk(cell, " ,;\t");
}

static bool add_list(ade_importer *im, const ade_table *table)
{
    ade_hyperedges *hyperedges = &im->hyperedges;
    const bool named = im->settings.hyperedges_format == ADE_HYPEREDGES_NAMED_LINES;
    const char *name = table->cells.items[0];
    if (named && !*name)
        return ade_source_fail(table->source, "the first cell must name the hyperedge, and is empty");
    if (hyperedges->count == INT32_MAX - 1)
        return ade_source_fail(table->source, "is past the limit of %d hyperedges", INT32_MAX - 1);
    const ade_gid hyperedge = named ? ade_names_add(&hyperedges->ids, name) : hyperedges->count;
    hyperedges->count = ADE_MAX(hyperedges->count, hyperedge + 1);
    ade_gid size = 0;
    for (ade_gid i = named; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        if (im->settings.separator == ADE_AUTO && is_several_numbers(cell))
            return ade_source_fail(table->source,
                                   "'%.100s' may be one id or several; use one separator throughout, or name it with "
                                   "--separator",
                                   cell);
        size += ade_add_member(im, hyperedge, cell);
    }
    if (hyperedges->lines++ == 0) {
        hyperedges->first_line = table->source->line;
        hyperedges->first_size = size;
    }
    hyperedges->sizes_differ |= size != hyperedges->first_size;
    return true;
}

bool ade_read_member_lists(ade_importer *im, ade_source *source)
{
    if (im->settings.hyperedges_format == ADE_HYPEREDGES_AUTO &&
        (ade_source_starts_with(source, "{") || ade_source_starts_with(source, "[")))
        return ade_source_fail(source, "starts like JSON; pass --hyperedges-format hif or --hyperedges-format lines");
    ade_table table;
    if (ade_table_open(&table, source, ADE_LISTS, im->settings.separator) &&
        (im->settings.hyperedges_header != ADE_HEADER_YES || ade_table_first(&table)))
        while (ade_table_next_filled(&table))
            add_list(im, &table);
    return ade_import_close_table(im, &table);
}

/* Whether a table with ids has a row for the node. */
static bool is_described(const ade_importer *im, int32_t node)
{
    for (int i = 0; i < im->row_sets; i++)
        if (ade_row_of(&im->rows[i], node) >= 0)
            return true;
    return false;
}

/* The words of a header or title are nodes that appear nowhere else, and that differ in kind from the others. */
static bool first_line_is_odd(const ade_importer *im)
{
    const ade_hyperedges *hyperedges = &im->hyperedges;
    const ade_int_list *members = &hyperedges->pin_nodes;
    int32_t words = 0; /* they were numbered first */
    for (ade_gid pin = 0; pin < members->count; pin++)
        if (pin < hyperedges->first_size)
            words = ADE_MAX(words, members->items[pin] + 1);
        else if (members->items[pin] < words)
            return false;
    ade_gid value, integers = 0, described = 0;
    for (int32_t node = 0; node < hyperedges->nodes; node++) {
        const bool integer = ade_parse_count(ade_names_text(&im->nodes, node), &value);
        if (node < words && (is_described(im, node) || (integer && node == 0)))
            return false;
        integers += integer;
        described += is_described(im, node);
    }
    const ade_gid others = hyperedges->nodes - words;
    return words > 0 && others > 0 &&
           (2 * integers > others || 10 * described > 9 * others || (!hyperedges->sizes_differ && words > 1));
}

/* The names of hyperedges would be nodes that start one line each, and that the tables with ids know nothing of. */
static bool lines_start_with_names(const ade_importer *im)
{
    const ade_hyperedges *hyperedges = &im->hyperedges;
    ade_gid value, described = 0, integers = 0;
    for (ade_gid pin = 0, newest = -1; pin < hyperedges->pin_nodes.count; pin++) {
        const int32_t node = hyperedges->pin_nodes.items[pin];
        const bool first =
            pin == 0 || hyperedges->pin_hyperedges.items[pin] != hyperedges->pin_hyperedges.items[pin - 1];
        const bool integer = ade_parse_count(ade_names_text(&im->nodes, node), &value);
        if (first && (node <= newest || is_described(im, node)))
            return false;
        newest = ADE_MAX(newest, node);
        described += is_described(im, node);
        integers += first ? -(ade_gid)integer : integer;
    }
    const ade_gid others = hyperedges->pin_nodes.count - hyperedges->lines;
    return others > 0 && (10 * described > 9 * others || integers == others);
}

/* R fills short rows up with NA, which as a node would join all of those hyperedges. */
static bool check_missing_members(ade_importer *im)
{
    const ade_hyperedges *hyperedges = &im->hyperedges;
    if (hyperedges->missing_members)
        ade_import_warn(im, "%s: took %s for no member, as --missing says", hyperedges->path,
                        ade_counted(im, hyperedges->missing_members, "cell"));
    for (int32_t node = 0; node < hyperedges->nodes && hyperedges->in_cells && !im->settings.missing; node++) {
        const char *id = ade_names_text(&im->nodes, node);
        if (ade_is_missing(im, id) && !is_described(im, node))
            return ade_fail(im->err,
                            "%s: '%s' may mark an empty cell or be a node; pass --missing '%s' if it is empty, "
                            "or --missing '' if it is a node",
                            hyperedges->path, id, id);
    }
    return true;
}

bool ade_check_member_lists(ade_importer *im)
{
    const ade_hyperedges *hyperedges = &im->hyperedges;
    const bool unnamed_format = im->settings.hyperedges_format == ADE_HYPEREDGES_AUTO;
    if (!check_missing_members(im))
        return false;
    if (hyperedges->lines < 2)
        return true;
    if (unnamed_format && hyperedges->first_size == 2 && !hyperedges->sizes_differ)
        return ade_fail(im->err,
                        "%s: every line has two cells, which may be a membership or a hyperedge of two nodes; pass "
                        "--hyperedges-format memberships or --hyperedges-format lines",
                        hyperedges->path);
    if (unnamed_format && lines_start_with_names(im))
        return ade_fail(im->err,
                        "%s: the first cell of each line, such as '%.100s', may name the hyperedge or a member; pass "
                        "--hyperedges-format named-lines or --hyperedges-format lines",
                        hyperedges->path, ade_names_text(&im->nodes, 0));
    if (im->settings.hyperedges_header == ADE_HEADER_AUTO && first_line_is_odd(im))
        return ade_fail(im->err,
                        "%s: line %" PRId64 ": '%.100s' may be a node or part of a header or title; pass "
                        "--hyperedges-header yes or no, or for one membership per row, --hyperedges-format memberships",
                        json_string_value(json_array_get(im->settings.hyperedges, 0)), hyperedges->first_line,
                        ade_names_text(&im->nodes, 0));
    return true;
}
