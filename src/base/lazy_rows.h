/* A tensor's data that lies nowhere in its final form, and is made a few rows at a time. */
#ifndef INGOT_BASE_LAZY_ROWS_H
#define INGOT_BASE_LAZY_ROWS_H

#include "base/status.h"

/* A row runs along the last axis, and rows are counted over all the others. */
typedef struct ingot_lazy_rows {
    /* Writes whole rows, and gives back the file's pages that it has read. It may be asked for the
     * same rows again, and it checks their values, since nothing has seen them before. */
    ingot_status (*write)(const void *source, size_t first, size_t count, uint8_t *rows);
    const void *source;
    size_t first; /* the source's row at which the tensor starts */
} ingot_lazy_rows;

static inline bool ingot_is_lazy(const ingot_lazy_rows *lazy) {
    return lazy->write != NULL;
}

static inline ingot_status ingot_lazy_rows_write(const ingot_lazy_rows *lazy, size_t first,
                                                 size_t count, void *rows) {
    return lazy->write(lazy->source, lazy->first + first, count, rows);
}

#endif
