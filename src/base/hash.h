#ifndef INGOT_BASE_HASH_H
#define INGOT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* XXH3, which finds damage and duplicates but stops no forger. Context binaries store its values.
 */
uint64_t ingot_hash(const void *bytes, size_t size, uint64_t seed);

#endif
