/* Reads and writes JSON with Jansson. */
#include "src/base/json.h"

#include "src/base/files.h"

#include <errno.h>
#include <math.h>
#include <string.h>

json_t *ade_json_read(const char *path, ade_error *err)
{
    FILE *file = fopen(path, "r");
    if (!file) {
        ade_error_set(err, "%s: cannot read: %s", path, strerror(errno));
        return NULL;
    }
    (void)!fscanf(file, "\xef\xbb\xbf"); /* the byte order mark that Windows editors write */
    json_error_t problem;
    json_t *value = json_loadf(file, JSON_REJECT_DUPLICATES, &problem);
    if (ferror(file))
        ade_error_set(err, "%s: cannot read: %s", path, strerror(errno));
    fclose(file);
    if (json_is_object(value))
        return value;
    if (value)
        ade_error_set(err, "%s: must hold a JSON object, {...}", path);
    else
        ade_error_set(err, "%s: line %d: not JSON in UTF-8: %s", path, problem.line, problem.text);
    json_decref(value);
    return NULL;
}

bool ade_json_write(const char *path, const json_t *value, ade_error *err)
{
    ade_output out;
    if (ade_output_open(&out, path, true, err)) {
        if (json_dumpf(value, out.stream, JSON_INDENT(2) | ADE_JSON_AS_TYPED) != 0 && !ferror(out.stream))
            ade_error_set(err, "%s: cannot write: some text in it is not UTF-8", path);
        fputc('\n', out.stream);
    }
    return ade_output_close(&out, err);
}

json_t *ade_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

double ade_json_get_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}
