/* The regular expressions of tokenizer.json, which are Oniguruma's, matched by PCRE2. */
#ifndef INGOT_TEXT_PATTERN_H
#define INGOT_TEXT_PATTERN_H

#include "base/string.h"

/* Immutable. */
typedef struct ingot_pattern ingot_pattern;

/* Syntax that the two engines read differently gives INGOT_UNSUPPORTED. A `literal` matches its
 * own text. */
ingot_status ingot_pattern_compile(ingot_string source, bool literal, ingot_pattern **pattern);
void ingot_pattern_free(ingot_pattern *pattern);

/* One thread's memory for searching with any pattern. */
typedef struct ingot_searcher ingot_searcher;

ingot_status ingot_searcher_create(ingot_searcher **searcher);
void ingot_searcher_free(ingot_searcher *searcher);

typedef struct ingot_pattern_match {
    bool found;
    size_t start;
    size_t end;
} ingot_pattern_match;

/* The first match at or after `from`. `text` is valid UTF-8, which is not checked again. */
ingot_status ingot_pattern_search(const ingot_pattern *pattern, ingot_searcher *searcher,
                                  ingot_string text, size_t from, ingot_pattern_match *match);

#endif
