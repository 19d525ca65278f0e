/* The one counted allocator of host memory. Running out ends the job with a message. */
#ifndef ADE_BASE_MEMORY_H
#define ADE_BASE_MEMORY_H

#include "src/base/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zeroed, aligned to 64 bytes and never NULL. The 64 bytes past the end may be read, for whole-vector loads. */
void *ade_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
/* Resizes a block, or allocates one for NULL. New bytes are zero. */
void *ade_realloc(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void ade_free(void *block);
#define ADE_ALLOC(type, count) ((type *)ade_alloc((size_t)(count), sizeof(type)))

/* Blocks that are freed together. Starts zeroed. */
typedef struct {
    struct ade_block *newest;
} ade_arena;

void *ade_arena_alloc(ade_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* Hands a block from ade_alloc to the arena, and returns it. */
void *ade_arena_keep(ade_arena *arena, void *block) __attribute__((returns_nonnull));
char *ade_arena_format(ade_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void ade_arena_release(ade_arena *arena);
#define ADE_NEW(arena, type, count) ((type *)ade_arena_alloc(arena, (size_t)(count), sizeof(type)))

/* Calls of the allocator so far. */
uint64_t ade_allocation_count(void);

/* "1.5 GB" */
typedef struct {
    char text[24];
} ade_size_text;
ade_size_text ade_format_bytes(double bytes);

#ifdef __cplusplus
}
#endif
#endif
