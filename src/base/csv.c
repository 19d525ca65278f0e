/* Writes CSV cells with libcsv. */
#include "src/base/csv.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void ade_csv_write_text(FILE *stream, const char *text)
{
    char *end, *guarded = NULL;
    (void)strtod(text, &end);
    if (*text && strchr("=+-@\t\r", *text) && *end && asprintf(&guarded, "'%s", text) >= 0)
        text = guarded;
    if (strpbrk(text, ",;\t\"\r\n"))
        csv_fwrite(stream, text, strlen(text));
    else
        fputs(text, stream);
    free(guarded);
}

void ade_csv_append_number(FILE *stream, double value)
{
    if (isnan(value))
        fputc(',', stream);
    else
        fprintf(stream, ",%.9g", value);
}
