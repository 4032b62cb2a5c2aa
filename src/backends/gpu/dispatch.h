/* A dispatch: one launch of a kernel, described by name. The same description gives the kernel's
 * struct of arguments when it is built, and their values when it is launched, so the two cannot
 * disagree. The calls need no checks. */
#ifndef INGOT_BACKENDS_GPU_DISPATCH_H
#define INGOT_BACKENDS_GPU_DISPATCH_H

#include "backends/gpu/driver.h"

/* Where a buffer lies on the device. In the arguments of a step on the device, every pointer is to
 * one of these. */
typedef struct ingot_gpu_place {
    ingot_gpu_memory *memory;
    size_t offset;
    ingot_type type; /* as it is stored */
    bool is_packed;  /* activations, in the rows of packed_rows.h */

    /* Of a matmul's weights. Each may be NULL. */
    const struct ingot_gpu_place *scales;
    const struct ingot_gpu_place *up;
    size_t scale_strides[2]; /* of an expert and of a row */

    /* The weights, with those of `up`, as tensor cores take them. If no other kernel reads them,
     * `memory` is NULL. */
    const struct ingot_fragment_format *format;
    ingot_gpu_memory *fragments;
} ingot_gpu_place;

typedef enum ingot_gpu_field_kind {
    INGOT_GPU_CONSTANT,
    INGOT_GPU_TENSOR,
    INGOT_GPU_WORDS,
    INGOT_GPU_REALS,
} ingot_gpu_field_kind;

typedef struct ingot_gpu_field {
    const char *name;
    ingot_gpu_field_kind kind;
    size_t number; /* a constant's value, or an array's length; zero for one value */
} ingot_gpu_field;

enum {
    INGOT_GPU_MAX_FIELDS = 64,
    INGOT_GPU_ABSENT = 255, /* the type of a tensor that is not there */
    INGOT_GPU_PACKED = 254, /* and of one that is packed */
    INGOT_GPU_ITEMS = 64    /* in a group, unless the kernel says otherwise */
};

typedef struct ingot_gpu_dispatch {
    const char *kernel;        /* its file's name in kernels/ */
    const char *preface;       /* a file that comes before that, or NULL */
    const char *package;       /* NULL for a built-in kernel */
    const char *custom_source; /* in place of the file */
    ingot_gpu_field fields[INGOT_GPU_MAX_FIELDS];
    size_t field_count;
    ingot_gpu_launch launch;
    const char *too_large; /* the name of a size that does not fit */
} ingot_gpu_dispatch;

/* A constant is a macro in the source, so it must not depend on an execution's sizes. */
void ingot_gpu_constant(ingot_gpu_dispatch *d, const char *name, size_t value);

/* `place` is an ingot_gpu_place, or NULL. */
void ingot_gpu_tensor(ingot_gpu_dispatch *d, const char *name, const void *place);
void ingot_gpu_size(ingot_gpu_dispatch *d, const char *name, size_t value);
void ingot_gpu_real(ingot_gpu_dispatch *d, const char *name, float value);

/* These wrap around at 32 bits, as negative strides must. */
void ingot_gpu_words(ingot_gpu_dispatch *d, const char *name, const size_t *values, size_t count);
void ingot_gpu_reals(ingot_gpu_dispatch *d, const char *name, const float *values, size_t count);

#endif
