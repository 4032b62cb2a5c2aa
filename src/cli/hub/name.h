/* Names that end up in paths and URLs, and the checks that keep them harmless there. */
#ifndef INGOT_CLI_HUB_NAME_H
#define INGOT_CLI_HUB_NAME_H

#include "base/string.h"

enum {
    HUB_MAX_WORD = 96, /* the hub's own limit on an owner and on a repository */
    HUB_SHA1_DIGITS = 40,
    HUB_SHA256_DIGITS = 64
};

/* "owner/repo" or "owner/repo:selector". */
typedef struct hub_name {
    char owner[HUB_MAX_WORD + 1];
    char repo[HUB_MAX_WORD + 1];
    const char *selector; /* a file or a quantization, inside the parsed text; or NULL */
} hub_name;

bool hub_parse_name(const char *text, hub_name *name);

/* Whether `path` is relative and stays below the folder it is joined to. */
bool hub_is_safe_path(ingot_string path);

/* Whether `text`, which may be NULL, is that many lower-case hexadecimal digits. */
bool hub_is_hash(const char *text, size_t digits);

#endif
