#include "cli/cache_options.h"

#include "cli/model_options.h"

const char *const cli_cache_type_names[] = {
    [CLI_CACHE_F16] = "f16", [CLI_CACHE_Q8_0] = "q8_0", NULL};

ingot_type cli_cache_type(int choice) {
    return choice == CLI_CACHE_Q8_0 ? INGOT_TYPE_Q8_0 : INGOT_TYPE_F16;
}

static const cli_option options[] = {
    {"ctk", "cache-type-k", NULL, "the type of cached keys (default f16)",
     .choice = &cli_model_flags.cache.keys, .choices = cli_cache_type_names},
    {"ctv", "cache-type-v", NULL, "the type of cached values (default f16)",
     .choice = &cli_model_flags.cache.values, .choices = cli_cache_type_names},
    {0},
};

const cli_option_group cli_cache_options = {"KV cache", options};
