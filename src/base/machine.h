/* The memory and processors of this machine. */
#ifndef ADE_BASE_MACHINE_H
#define ADE_BASE_MACHINE_H

#include <stddef.h>

/* The most memory that this process has held. */
size_t ade_peak_rss_bytes(void);
/* What this machine can give a job: its memory, or less under a control group's limit. */
size_t ade_machine_memory_bytes(void);
/* The same for its processors. */
double ade_machine_cores(void);

#endif
