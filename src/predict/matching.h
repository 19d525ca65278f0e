/* Brings a data file's features and classes into a model's order: by name where both have names, and else by place.
 * The functions are local. */
#ifndef ADE_PREDICT_MATCHING_H
#define ADE_PREDICT_MATCHING_H

#include "src/train/model_file.h"

/* Before the data is read. It refuses data that lacks a feature, unless that is a category of a column that it has. */
bool ade_match_features(ade_dataset *data, const ade_model *model, ade_arena *arena, ade_error *err);
/* After that, for other data than the model's own: warns if the model reads features that came from its structure. */
void ade_warn_of_derived_features(const ade_dataset *data, ade_arena *arena);
/* After reading. The slice's labels as the label_bits of ade_targets, in the model's classes. */
uint32_t *ade_match_classes(const ade_dataset *data, const ade_model *model, ade_arena *arena, ade_error *err);

#endif
