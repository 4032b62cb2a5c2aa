/* The options of the backend "npu". docs/npu.md is the manual.
 *
 * The device is ingot-npud: software that runs machine code on this machine's processors. Nothing
 * here drives a vendor's hardware. What the device has no kernel for runs in the caller's process,
 * so the backend also takes the keys of ingot/cpu.h. INGOT_CPU_THREADS is then also the number of a
 * private device's cores, and INGOT_CPU_ISA caps the kernels that are compiled in. */
#ifndef INGOT_NPU_H
#define INGOT_NPU_H

#include "ingot/cpu.h"

/* The keys of the backend. */
enum {
    /* text: the device's socket. The default is the environment variable INGOT_NPU_SOCKET, or the
     * one that ingot-npud chooses. If nothing listens there, or the text is empty, the backend
     * starts a private device: the program in INGOT_NPUD, or else ingot-npud from beside the
     * running program or from PATH. */
    INGOT_NPU_SOCKET = 0x3000,
    /* text: the kind of device to compile for: "vector", the default; "fixed", which has only
     * integers and takes quantized graphs; or "tile", an array of small cores. */
    INGOT_NPU_TARGET = 0x3001,
    /* integer: the ingot_npu_power_mode to start in. */
    INGOT_NPU_POWER_MODE = 0x3002,
    /* text: for the target "tile", the array that the device must have: "4x5" or "4x8". A private
     * device has the second by default. */
    INGOT_NPU_ARRAY = 0x3003,
    /* integer: for the target "tile", how many columns each context takes; by default all. Contexts
     * whose columns do not overlap run at the same time, and the others take turns. */
    INGOT_NPU_COLUMNS = 0x3004,
};

/* The keys of a context on this backend. */
enum {
    /* integer: an ingot_npu_band. The default follows INGOT_CONTEXT_PRIORITY: IDLE for LOW, and
     * FOCUS for HIGH. */
    INGOT_NPU_BAND = 0x1D0,
};

/* A job takes the cores from one of a lower band, whichever program submitted that. */
typedef enum ingot_npu_band {
    INGOT_NPU_IDLE = 0,
    INGOT_NPU_NORMAL = 1,
    INGOT_NPU_FOCUS = 2,
    INGOT_NPU_REALTIME = 3,
} ingot_npu_band;

typedef struct ingot_npu_info {
    const char *socket; /* NULL for a private device */
    const char *isa;    /* the best that its cores run */
    size_t cores;
    size_t scratchpad_bytes; /* of each core */
    size_t columns;          /* of its tile array, which has four rows of cores */
} ingot_npu_info;

/* NULL for a backend of another kind. */
INGOT_API const ingot_npu_info *ingot_npu_get_info(const ingot_backend *backend);

/* No mode changes a result. */
typedef enum ingot_npu_power_mode {
    INGOT_NPU_HIGH_PERFORMANCE = 0, /* all cores, which stay awake for 0.5 ms after their work */
    INGOT_NPU_BURST = 1,            /* the same, for 50 ms */
    INGOT_NPU_BALANCED = 2,         /* all cores; neither they nor the caller poll */
    INGOT_NPU_POWER_SAVER = 3,      /* the same with half of the cores */
    INGOT_NPU_LOW_POWER_SAVER = 4,  /* one core, which sleeps for half of the time */
} ingot_npu_power_mode;

/* The library fills this in, so `struct_size` tells which members its release has. Any thread may
 * call them. A mode holds for all of the backend's contexts, from their next execution on. */
typedef struct ingot_npu_performance {
    size_t struct_size;
    ingot_status (*set_power_mode)(ingot_backend *backend, ingot_npu_power_mode mode);
    ingot_npu_power_mode (*get_power_mode)(const ingot_backend *backend);
} ingot_npu_performance;

/* NULL for a backend of another kind. */
INGOT_API const ingot_npu_performance *ingot_npu_get_performance(const ingot_backend *backend);

#endif
