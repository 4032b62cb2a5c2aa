/* Memory that another process can map, and waiting for a word of it to change. */
#ifndef INGOT_BASE_SHARED_MEMORY_H
#define INGOT_BASE_SHARED_MEMORY_H

#include "base/memory.h"

#include <stdatomic.h>

/* Zeroed pages whose size no holder can change. The caller closes the descriptor, and frees the
 * pages with ingot_pages_free. `name` shows in /proc. */
ingot_status ingot_shared_create(const char *name, size_t size, ingot_pages *pages,
                                 int *descriptor);

/* A forked child does not inherit the pages. */
ingot_status ingot_shared_map(int descriptor, size_t size, bool is_writable, ingot_pages *pages);

/* Returns when woken, or at once unless the word holds `seen`. Zero sets no time limit. */
void ingot_word_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t limit_ns);
void ingot_word_wake(_Atomic uint32_t *word);

#endif
