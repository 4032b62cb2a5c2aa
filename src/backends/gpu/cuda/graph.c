/* Recordings, as CUDA graphs. They are built node by node, and not captured from the stream. The
 * application shares the context, and if one of its threads synchronized that during a capture,
 * both its call and the capture would fail. */
#include "backends/gpu/cuda/device.h"

ingot_status ingot_cuda_begin_recording(ingot_gpu_queue *queue) {
    ingot_cuda_queue *self = ingot_cuda_enter(queue);
    ingot_cu_graph graph = NULL;
    INGOT_TRY(ingot_cuda_leave(self, self->cu->cuGraphCreate(&graph, 0), "starting a graph"));
    self->graph = graph;
    self->last_node = NULL;
    return INGOT_OK;
}

ingot_cu_result ingot_cuda_record(ingot_cuda_queue *self, const ingot_cu_launch *launch) {
    ingot_cu_node previous = self->last_node;
    return self->cu->cuGraphAddKernelNode(&self->last_node, self->graph,
                                          previous ? &previous : NULL, previous ? 1 : 0, launch);
}

ingot_status ingot_cuda_end_recording(ingot_gpu_queue *queue, ingot_gpu_recording **recording) {
    ingot_cuda_queue *self = ingot_cuda_enter(queue);
    ingot_cu_runnable_graph runnable = NULL;
    ingot_cu_result result = self->cu->cuGraphInstantiateWithFlags(&runnable, self->graph, 0);
    self->cu->cuGraphDestroy(self->graph);
    self->graph = NULL;
    *recording = (ingot_gpu_recording *)runnable;
    return ingot_cuda_leave(self, result, "making a graph");
}

ingot_status ingot_cuda_replay(ingot_gpu_queue *queue, ingot_gpu_recording *recording) {
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    return ingot_cuda_leave(
        self, self->cu->cuGraphLaunch((ingot_cu_runnable_graph)recording, self->stream),
        "launching a graph");
}

void ingot_cuda_free_recording(ingot_gpu_queue *queue, ingot_gpu_recording *recording) {
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    self->cu->cuGraphExecDestroy((ingot_cu_runnable_graph)recording);
    ingot_cuda_leave(self, 0, "");
}
