/* Host memory: allocation and arenas. */
#include "src/base/memory.h"

#include "src/base/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64 };

/* Large blocks are mapped: they go back to the system when freed, and get huge pages. AddressSanitizer only guards
 * what malloc gives. */
#ifdef __SANITIZE_ADDRESS__
static const size_t mapped_from_bytes = SIZE_MAX;
#else
static const size_t mapped_from_bytes = (size_t)1 << 18;
#endif

/* Stands in the ALIGNMENT bytes before each block. */
struct ade_block {
    size_t bytes;
    struct ade_block *older; /* in its arena */
};

static atomic_uint_fast64_t allocations;

static struct ade_block *header_of(void *block)
{
    return (struct ade_block *)((char *)block - ALIGNMENT);
}

static size_t total_bytes(size_t bytes)
{
    return (bytes + (size_t)3 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static struct ade_block *zeroed_block(size_t total)
{
    if (total < mapped_from_bytes) {
        void *start = aligned_alloc(ALIGNMENT, total);
        return start ? memset(start, 0, total) : NULL;
    }
    void *start = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, total, MADV_HUGEPAGE);
    return start;
}

void *ade_alloc(size_t count, size_t size)
{
    const bool possible = size == 0 || count <= (SIZE_MAX / 2) / size;
    struct ade_block *header = possible ? zeroed_block(total_bytes(count * size)) : NULL;
    if (!header)
        ade_fatal("out of memory when asking for %s more; use more ranks or machines",
                  ade_format_bytes((double)count * (double)size).text);
    atomic_fetch_add(&allocations, 1);
    header->bytes = count * size;
    return (char *)header + ALIGNMENT;
}

void *ade_realloc(void *block, size_t count, size_t size)
{
    void *resized = ade_alloc(count, size);
    if (block)
        memcpy(resized, block, ADE_MIN(header_of(block)->bytes, count * size));
    ade_free(block);
    return resized;
}

void ade_free(void *block)
{
    if (!block)
        return;
    struct ade_block *header = header_of(block);
    if (total_bytes(header->bytes) < mapped_from_bytes)
        free(header);
    else
        munmap(header, total_bytes(header->bytes));
}

void *ade_arena_keep(ade_arena *arena, void *block)
{
    header_of(block)->older = arena->newest;
    arena->newest = header_of(block);
    return block;
}

void *ade_arena_alloc(ade_arena *arena, size_t count, size_t size)
{
    return ade_arena_keep(arena, ade_alloc(count, size));
}

char *ade_arena_format(ade_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = ADE_NEW(arena, char, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void ade_arena_release(ade_arena *arena)
{
    struct ade_block *block = arena->newest;
    arena->newest = NULL; /* first: the arena may lie in one of its own blocks */
    while (block) {
        struct ade_block *older = block->older;
        ade_free((char *)block + ALIGNMENT);
        block = older;
    }
}

uint64_t ade_allocation_count(void)
{
    return atomic_load(&allocations);
}

ade_size_text ade_format_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < ADE_COUNT(units); unit++)
        bytes /= 1000;
    ade_size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", bytes, units[unit]);
    return size;
}
