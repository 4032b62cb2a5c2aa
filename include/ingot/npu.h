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
    /* text: the kind of device to compile for. The default, and the only one, is "vector". */
    INGOT_NPU_TARGET = 0x3001,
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
} ingot_npu_info;

/* NULL for a backend of another kind. */
INGOT_API const ingot_npu_info *ingot_npu_get_info(const ingot_backend *backend);

#endif
