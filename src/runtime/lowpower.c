#include "ingot/lowpower.h"

#include "backends/lowpower/program.h"
#include "runtime/runtime.h"

ingot_status ingot_lowpower_get_image(const ingot_graph *graph, const void **image, size_t *bytes) {
    const ingot_runnable *runnable = ingot_runnable_of(graph);
    INGOT_TRY(ingot_check_finalized(graph));
    if (runnable->context->backend->class != &ingot_lowpower_backend) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "only the backend lowpower makes an image");
    }
    const ingot_lowpower_program *program = runnable->program;
    *image = program->image.data;
    *bytes = ingot_image_header_of(&program->runner)->bytes;
    return INGOT_OK;
}
