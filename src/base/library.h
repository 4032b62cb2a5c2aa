/* Shared libraries, loaded at run time. */
#ifndef INGOT_BASE_LIBRARY_H
#define INGOT_BASE_LIBRARY_H

#include "base/status.h"

typedef void (*ingot_any_function)(void);

/* `path` is a file's, even without a slash: the system's folders are not searched. */
ingot_status ingot_library_open(const char *path, void **library);

/* The same, but a name without a slash is looked for in the system's folders. NULL gives the
 * process itself. */
ingot_status ingot_library_search(const char *name, void **library);
void ingot_library_close(void *library);

/* NULL if it exports none of that name. */
ingot_any_function ingot_library_function(void *library, const char *name);

#endif
