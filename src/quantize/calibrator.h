/* What a model's matmuls read while it runs on a text. They are found in its graph. */
#ifndef INGOT_QUANTIZE_CALIBRATOR_H
#define INGOT_QUANTIZE_CALIBRATOR_H

#include "ingot/quantize.h"
#include "llm/checkpoint.h"
#include "quantize/error_metric.h"

typedef struct ingot_calibrator ingot_calibrator;

typedef struct ingot_calibrator_setup {
    const ingot_quantization *request;
    const ingot_checkpoint *checkpoint;
    ingot_pool *pool;
    ingot_status (*proceed)(void *user); /* asked now and then; its failure ends the work */
    void *user;
} ingot_calibrator_setup;

/* The caller frees `calibrator` after a failure too. */
ingot_status ingot_calibrator_create(const ingot_calibrator_setup *setup,
                                     ingot_calibrator **calibrator);
void ingot_calibrator_free(ingot_calibrator *calibrator);

/* The weight's place in the order of execution. Zero unless only matmuls of one input read it: an
 * embedding that is also the output layer must stay near its own values. */
size_t ingot_calibrator_turn(const ingot_calibrator *calibrator, const ingot_stored_tensor *weight);

typedef struct ingot_matrix_inputs {
    const ingot_error_metric *metric; /* until the next call; NULL for an expert never chosen */
    float peak;                       /* the largest magnitude, over all of a layer's experts */
} ingot_matrix_inputs;

/* Runs the model up to a turn, which is no earlier than the last, and measures the inputs of one of
 * its weight's matrices. `group` is that of the weight's grid. */
ingot_status ingot_calibrator_measure(ingot_calibrator *calibrator, size_t turn, size_t matrix,
                                      size_t group, ingot_matrix_inputs *inputs);

#endif
