/* The cells of the CSV tables that ade writes. */
#ifndef ADE_BASE_CSV_H
#define ADE_BASE_CSV_H

#include <stdio.h>

/* One field of the user's text. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
void ade_csv_write_text(FILE *stream, const char *text);
/* A comma, and then the number unless it is NaN. */
void ade_csv_append_number(FILE *stream, double value);

#endif
