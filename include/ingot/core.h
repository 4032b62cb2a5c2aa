/* What every other header needs: versions, errors, logging, element types and config arrays.
 *
 * Conventions of the whole API:
 *  - A function that can fail returns an ingot_status and leaves its cause in ingot_last_error().
 *    The library never exits, aborts on input, or prints.
 *  - A struct that starts with `struct_size` may gain fields at its end. Set that member to the
 *    struct's sizeof; a field left at zero takes its default.
 *  - A `_free` function accepts NULL. Free objects in the reverse order of their creation. */
#ifndef INGOT_CORE_H
#define INGOT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define INGOT_API extern "C" __attribute__((visibility("default")))
#else
#define INGOT_API __attribute__((visibility("default")))
#endif

#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 1
#define INGOT_VERSION_PATCH 0

/* A program works with a library of the same major and the same or a later minor version. */
typedef struct ingot_version {
    uint32_t major;
    uint32_t minor;
    uint32_t patch;
} ingot_version;

INGOT_API ingot_version ingot_library_version(void);

typedef enum ingot_status {
    INGOT_OK = 0,
    INGOT_BAD_ARGUMENT = 1, /* the call itself is wrong: a shape, an index, an option */
    INGOT_BAD_FILE = 2,     /* a model, tokenizer or template is malformed */
    INGOT_UNSUPPORTED = 3,  /* well formed, but beyond this release or this backend */
    INGOT_IO_ERROR = 4,     /* the operating system refused */
    INGOT_NO_MEMORY = 5,
    INGOT_LIMIT = 6, /* past a stated limit, such as the context length */
    INGOT_CANCELLED = 7,
    INGOT_TIMED_OUT = 8,
    INGOT_DEVICE_FAILED = 9, /* the context is lost; a new one may work */
} ingot_status;

/* The cause of this thread's latest failure. Valid until the thread's next failing call. */
INGOT_API const char *ingot_last_error(void);

typedef enum ingot_log_level {
    INGOT_LOG_WARNING = 1,
    INGOT_LOG_INFO = 2,
    INGOT_LOG_DEBUG = 3,
} ingot_log_level;

typedef struct ingot_logger {
    void (*write)(void *user, ingot_log_level level, const char *message);
    void *user;
    ingot_log_level level; /* the most talkative level that is delivered */
} ingot_logger;

typedef enum ingot_type {
    INGOT_TYPE_F32 = 0,
    INGOT_TYPE_F16 = 1,
    INGOT_TYPE_BF16 = 2,
    INGOT_TYPE_I32 = 3,
    INGOT_TYPE_I8 = 4,

    /* Blocks as GGUF stores them, with their weights and bytes. */
    INGOT_TYPE_Q8_0 = 5,    /* 32 in 34 */
    INGOT_TYPE_NVFP4 = 6,   /* 64 in 36 */
    INGOT_TYPE_Q4_0 = 7,    /* 32 in 18 */
    INGOT_TYPE_Q4_1 = 8,    /* 32 in 20 */
    INGOT_TYPE_Q5_0 = 9,    /* 32 in 22 */
    INGOT_TYPE_Q5_1 = 10,   /* 32 in 24 */
    INGOT_TYPE_Q2_K = 11,   /* 256 in 84 */
    INGOT_TYPE_Q3_K = 12,   /* 256 in 110 */
    INGOT_TYPE_Q4_K = 13,   /* 256 in 144 */
    INGOT_TYPE_Q5_K = 14,   /* 256 in 176 */
    INGOT_TYPE_Q6_K = 15,   /* 256 in 210 */
    INGOT_TYPE_IQ4_NL = 16, /* 32 in 18 */
    INGOT_TYPE_IQ4_XS = 17, /* 256 in 136 */
    INGOT_TYPE_MXFP4 = 18,  /* 32 in 17 */

    INGOT_TYPE_U8 = 19,
    INGOT_TYPE_I16 = 20,
    INGOT_TYPE_U16 = 21,
    INGOT_TYPE_U32 = 22,
    INGOT_TYPE_I64 = 23,
    INGOT_TYPE_U64 = 24,
    INGOT_TYPE_F64 = 25,
    INGOT_TYPE_BOOL = 26, /* a byte: 0 or 1 */

    /* An F32 scale, then E4M3 codes. They meet float activations alone. */
    INGOT_TYPE_FP8_128 = 27, /* 128 in 132; no element of either may be a NaN */
    INGOT_TYPE_FP8_32 = 28,  /* 32 in 36 */

    /* More of GGUF's blocks. */
    INGOT_TYPE_IQ2_XXS = 29, /* 256 in 66 */
    INGOT_TYPE_IQ2_XS = 30,  /* 256 in 74 */
    INGOT_TYPE_IQ2_S = 31,   /* 256 in 82 */
    INGOT_TYPE_IQ3_XXS = 32, /* 256 in 98 */
    INGOT_TYPE_IQ3_S = 33,   /* 256 in 110 */
} ingot_type;

/* "f32", "nvfp4" and so on; NULL for a value that is no type. */
INGOT_API const char *ingot_type_name(ingot_type type);

/* The bytes of one element; zero for a block format, and for a value that is no type. */
INGOT_API size_t ingot_type_size(ingot_type type);

/* One option. Functions take an array that ends with a zeroed entry, or NULL for the defaults:
 *
 *     ingot_config configs[] = {{INGOT_CPU_THREADS, {.integer = 4}}, {0}};
 *
 * Each header lists the keys of its own objects; a key that the object lacks is an error. */
typedef struct ingot_config {
    uint32_t key;
    union {
        int64_t integer;
        double real;
        const char *text;
        const void *pointer;
    } value;
} ingot_config;

#endif
