/* The options of the backend "lowpower". docs/lowpower.md is the manual.
 *
 * It prepares a quantized graph of fixed shapes as an image for the runner of ingot/runner.h, and
 * executes that image on this machine, on one thread. It also takes the keys of ingot/cpu.h. */
#ifndef INGOT_LOWPOWER_H
#define INGOT_LOWPOWER_H

#include "ingot/cpu.h"

enum {
    /* integer: frames a second. Finalizing fails if, by a model of a Cortex-M4, a frame takes
     * longer than that allows. The default, 0, sets no rate. */
    INGOT_LOWPOWER_FPS = 0x4000,
    /* integer: that processor's clock. The default is 200. */
    INGOT_LOWPOWER_CLOCK_MHZ = 0x4001,
};

/* The image of a finalized graph, which lives as long as the graph. A context binary of this
 * backend starts with it. */
INGOT_API ingot_status ingot_lowpower_get_image(const ingot_graph *graph, const void **image,
                                                size_t *bytes);

#endif
