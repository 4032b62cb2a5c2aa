#include "kernels/case.h"

#include "dtype/dtype.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t case_below(kernel_case *self, size_t bound) {
    return ingot_random_below(&self->random, bound);
}

size_t case_size(kernel_case *self, size_t typical, size_t most) {
    return self->timed_tokens ? typical : 1 + case_below(self, most);
}

/* Half of the cases are as short as a decode, which has loops of its own. */
size_t case_tokens(kernel_case *self, size_t most) {
    return case_size(self, self->timed_tokens, case_below(self, 2) ? most : INGOT_TOKEN_BLOCK);
}

bool case_flag(kernel_case *self, bool typical) {
    return self->timed_tokens ? typical : case_below(self, 2);
}

void *case_alloc(kernel_case *self, size_t bytes) {
    void *data;
    assert(self->buffer_count < CASE_MAX_BUFFERS);
    if (posix_memalign(&data, 64, bytes) != 0) {
        abort();
    }
    self->buffers[self->buffer_count++] = (case_buffer){data, bytes, false};
    return memset(data, 0, bytes);
}

void *case_output(kernel_case *self, size_t bytes) {
    void *data = case_alloc(self, bytes);
    self->buffers[self->buffer_count - 1].is_output = true;
    return data;
}

float *case_floats(kernel_case *self, size_t count) {
    float *values = case_alloc(self, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        double uniform = 2 * ingot_random_uniform(&self->random) - 1;
        int exponent = (int)case_below(self, 8) - 4;
        values[i] = case_below(self, 16) == 0 ? 0 : (float)ldexp(uniform, exponent);
    }
    return values;
}

ingot_rows case_row_form(kernel_case *self, size_t stretch) {
    size_t group = self->timed_tokens ? INGOT_MAX_GROUP : INGOT_RUN << case_below(self, 4);
    if (!case_flag(self, true) || stretch % group != 0) {
        return (ingot_rows){.type = INGOT_TYPE_F32};
    }
    if (group == INGOT_RUN) {
        return (ingot_rows){.type = INGOT_TYPE_NVFP4, .group = group, .global_scale = 0.003F};
    }
    return (ingot_rows){.type = INGOT_TYPE_I8, .group = group};
}

ingot_rows case_output_rows(kernel_case *self, size_t tokens, size_t width, ingot_rows form) {
    form.data = case_output(self, ingot_rows_bytes(form.type, tokens, width));
    form.width = width;
    return form;
}

kernel_case case_helper(const kernel_case *self) {
    return (kernel_case){self->random, self->timed_tokens, self->timed_weights, .grid = {1, 1}};
}

void case_run_helper(kernel_case *self, kernel_case *helper, ingot_kernel_id kernel) {
    if (!case_run(helper, ingot_kernels_for(INGOT_ISA_SCALAR)[kernel])) {
        abort();
    }
    case_free(helper);
    self->random = helper->random;
}

void case_set_grid(kernel_case *self, size_t total, size_t tile_size, size_t height) {
    self->grid[0] = ingot_ceil_div(total, tile_size);
    self->grid[1] = height;
}

void case_describe(kernel_case *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->label, sizeof self->label, format, arguments);
    va_end(arguments);
}

bool case_run(const kernel_case *self, ingot_kernel kernel) {
    for (size_t y = 0; y < self->grid[1]; y++) {
        for (size_t x = 0; x < self->grid[0]; x++) {
            if (kernel(&self->args, (ingot_tile){x, y, self->scratch, self->workers}) !=
                INGOT_FAULT_NONE) {
                return false;
            }
        }
    }
    return true;
}

void case_free(kernel_case *self) {
    while (self->buffer_count > 0) {
        free(self->buffers[--self->buffer_count].data);
    }
}

void *case_bytes(kernel_case *self, size_t count) {
    uint8_t *bytes = case_alloc(self, count);
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)case_below(self, 256);
    }
    return bytes;
}

ingot_codes case_codes(kernel_case *self, ingot_type type) {
    float *scale = case_alloc(self, sizeof *scale);
    *scale = 0.01F * (float)case_size(self, 5, 100);
    return (ingot_codes){type, scale, case_bytes(self, ingot_type_size(type))};
}

ingot_activation case_activation(kernel_case *self) {
    size_t function = case_size(self, INGOT_FUNCTION_CLIP + 1, INGOT_FUNCTION_COUNT) - 1;
    return (ingot_activation){(ingot_function)function, {0.25F, 6}};
}
