/* A kernel repository's file, and the same bytes as a context binary holds them. The kernels in it
 * are for a vendor's driver to read, so there is none. */
#include "fuzz/fuzz.h"

#include "backends/gpu/context.h"
#include "backends/gpu/source.h"
#include "base/hash.h"
#include "base/stream.h"

static void load_state(ingot_gpu_context *context, ingot_string kernels) {
    ingot_stream_writer state = {0};
    ingot_put_word(&state, INGOT_HINT_HIGH);
    ingot_put_text(&state, INGOT_BUILT_IN_PACKAGE);
    ingot_put_string(&state, kernels.data, kernels.size);
    fuzz_ok(ingot_gpu_load_state(context, ingot_buffer_view(&state.bytes)));
    ingot_buffer_free(&state.bytes);
}

void fuzz_repository(ingot_string input) {
    ingot_buffer file = {0};
    fuzz_require(ingot_buffer_append(&file, input.data, input.size) == INGOT_OK);
    if (file.size >= sizeof(uint64_t)) {
        const uint64_t checksum =
            ingot_hash(file.data + sizeof checksum, file.size - sizeof checksum, 0);
        memcpy(file.data, &checksum, sizeof checksum);
    }
    fuzz_write_file("gpukernelcache." INGOT_BUILT_IN_PACKAGE, ingot_buffer_view(&file));

    ingot_gpu_device device = {.info = {"device", "platform", .driver_version = "driver"},
                               .build_options = "options",
                               .most_items = 256,
                               .local_bytes = 64 << 10};
    ingot_gpu_backend backend = {.device = &device};
    ingot_gpu_context context = {&backend, .has_own_hint = true, .repository = "."};
    const uint64_t for_a_hash_of_zero = ingot_gpu_hash_of_files();
    fuzz_require(ingot_gpu_add_shelf(&context, INGOT_BUILT_IN_PACKAGE, for_a_hash_of_zero) ==
                 INGOT_OK);
    load_state(&context, ingot_buffer_view(&file));
    fuzz_ok(ingot_gpu_load_state(&context, input));
    for (ingot_gpu_family family = 0; family < INGOT_GPU_FAMILY_COUNT; family++) {
        const ingot_gpu_tiling *tiling = ingot_gpu_choose_tiling(&context, family);
        fuzz_require((size_t)tiling->down * tiling->across <= device.most_items);
    }
    context.shelves->has_news = true;
    ingot_gpu_write_repository(&context, context.shelves);

    ingot_gpu_free_shelves(&context);
    ingot_arena_free(&context.arena);
    ingot_buffer_free(&file);
}
