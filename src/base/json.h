/* JSON files, and numbers in JSON, where null stands for NaN. Local to a rank. */
#ifndef ADE_BASE_JSON_H
#define ADE_BASE_JSON_H

#include "src/base/error.h"

#include <jansson.h>

/* The flags for dumping any value with its numbers as they were typed: 0.1, and not 0.10000000000000001. */
#define ADE_JSON_AS_TYPED (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* A file that holds one object; NULL on failure. */
json_t *ade_json_read(const char *path, ade_error *err);
/* Replaces the file. */
bool ade_json_write(const char *path, const json_t *value, ade_error *err);

/* A new value, which is null unless the number is finite. */
json_t *ade_json_number(double value);
/* NaN unless the object has a number under this key. */
double ade_json_get_number(const json_t *object, const char *key);

#endif
