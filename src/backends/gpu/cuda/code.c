/* A kernel's module, from its source, a cubin or a fatbin. */
#include "backends/gpu/cuda/device.h"
#include "backends/gpu/cuda/precompiled.h"
#include "backends/gpu/source.h"
#include "base/memory.h"

static ingot_cu_result read_shared_bytes(const ingot_cuda_queue *self, ingot_cuda_code *code) {
    const ingot_cuda_api *cu = self->cu;
    ingot_cu_address address = 0;
    size_t size;
    ingot_cu_result result =
        cu->cuModuleGetGlobal(&address, &size, code->module, INGOT_GPU_SHARED_BYTES);
    result = result ? result
                    : cu->cuMemcpyDtoHAsync(&code->shared_bytes, address, sizeof code->shared_bytes,
                                            self->stream);
    return result ? result : cu->cuStreamSynchronize(self->stream);
}

static ingot_status load(ingot_gpu_queue *queue, const char *name, const void *image,
                         ingot_cuda_code *code) {
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    const ingot_cuda_api *cu = self->cu;
    ingot_cu_module module = NULL;
    ingot_cu_result result = cu->cuModuleLoadData(&module, image);
    code->module = result ? NULL : module;
    result = result ? result : cu->cuModuleGetFunction(&code->function, module, name);
    result = result ? result : read_shared_bytes(self, code);
    result = result ? result
                    : cu->cuFuncSetAttribute(code->function,
                                             INGOT_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                             (int)code->shared_bytes);
    result = result ? result
                    : cu->cuFuncGetAttribute(&code->most_items,
                                             INGOT_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                             code->function);
    return ingot_cuda_leave(self, result, "loading it");
}

ingot_status ingot_cuda_build(ingot_gpu_queue *queue, const char *name, ingot_string program,
                              bool is_binary, ingot_gpu_code **built) {
    ingot_cuda_code *code = ingot_alloc(1, sizeof *code);
    if (!code) {
        return ingot_fail_memory();
    }
    const ingot_cuda_device *device = ((const ingot_cuda_queue *)queue)->device;
    ingot_status status =
        is_binary ? INGOT_OK : ingot_cuda_compile(device, program.data, &code->cubin);
    if (status == INGOT_OK) {
        status = load(queue, name, is_binary ? program.data : code->cubin.data, code);
    }
    if (status != INGOT_OK) {
        ingot_cuda_free_code(queue, (ingot_gpu_code *)code);
        return status;
    }
    *built = (ingot_gpu_code *)code;
    return INGOT_OK;
}

ingot_status ingot_cuda_save(ingot_gpu_queue *queue, ingot_gpu_code *code, ingot_buffer *binary) {
    (void)queue;
    ingot_string cubin = ingot_buffer_view(&((ingot_cuda_code *)code)->cubin);
    return ingot_buffer_append(binary, cubin.data, cubin.size);
}

size_t ingot_cuda_most_items(ingot_gpu_queue *queue, ingot_gpu_code *code) {
    (void)queue;
    return (size_t)((ingot_cuda_code *)code)->most_items;
}

void ingot_cuda_free_code(ingot_gpu_queue *queue, ingot_gpu_code *code) {
    ingot_cuda_code *own = (ingot_cuda_code *)code;
    if (own->module) {
        const ingot_cuda_queue *self = ingot_cuda_enter(queue);
        self->cu->cuStreamSynchronize(self->stream);
        self->cu->cuModuleUnload(own->module);
        ingot_cuda_leave(self, 0, "");
    }
    ingot_buffer_free(&own->cubin);
    ingot_free(own);
}

ingot_string ingot_cuda_find_precompiled(uint64_t key) {
    const ingot_cuda_fatbin *found = ingot_cuda_fatbins;
    while (found->start && found->key != key) {
        found++;
    }
    return (ingot_string){found->start, found->start ? (size_t)(found->end - found->start) : 0};
}
