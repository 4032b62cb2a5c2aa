/* The steps of convolutions, pooling and general matmuls: which kernel, and how its work is cut. */
#include "plan/lower/products.h"

#include "dtype/dtype.h"
#include "graph/formulas.h"

enum {
    ENOUGH_TILES = 8,
    /* A tile reads all of its columns' weights, so larger ones must serve more rows. */
    CACHED_WEIGHT_BYTES = 256 << 10,
    LONGEST_REACH = 160,    /* of a window kernel's tile, in inputs */
    MOST_EXACT_TAPS = 256,  /* of codes, in a window kernel's floats */
    WINOGRAD_CHANNELS = 32, /* with fewer, the transforms cost more than they save */
    WINOGRAD_MOST_CHANNELS = 2048,
    WINOGRAD_PATCHES = 9, /* with fewer, the larger weights cannot be fetched in time */
};

static void describe_matmul(ingot_builder *b, ingot_product *self) {
    const ingot_shape *shape = &self->input->shape;
    size_t batch_axes = self->weight->shape.rank - 2;
    self->matrices = ingot_dim_product(b->graph, shape, 0, batch_axes);
    self->rows = ingot_dim_product(b->graph, shape, batch_axes, shape->rank - 1);
    self->columns = ingot_last_dim(self->core->outputs[0]);
    self->channels = ingot_last_dim(self->input);
    self->is_transposed = ingot_integer_attribute(self->core, 0);
    self->window.taps = 1;
    for (size_t axis = 0; axis < INGOT_MAX_SPATIAL; axis++) {
        self->window.window.kernel[axis] = self->window.window.strides[axis] = 1;
    }
}

static void describe_conv(ingot_builder *b, ingot_product *self) {
    self->window = ingot_window_of(self->core);
    self->matrices = (ingot_dim)self->window.groups;
    self->rows = ingot_count_rows(b, self->core->outputs[0]);
    self->columns = self->weight->shape.dims[0] / self->matrices;
    self->channels = self->weight->shape.dims[1];
    self->is_transposed = true;
}

void ingot_describe_product(ingot_builder *b, ingot_product *self) {
    self->pixel_width = ingot_last_dim(self->input);
    (self->core->op == &ingot_op_conv ? describe_conv : describe_matmul)(b, self);
}

static ingot_product describe(ingot_builder *b, const ingot_node *node) {
    ingot_product self = {.node = node, .core = ingot_member(node, 0)};
    for (size_t i = 1; !ingot_op_is_product(self.core->op); i++) {
        self.core = ingot_member(node, i);
    }
    const ingot_node *input = ingot_member_making(node, self.core->inputs[0]);
    const ingot_node *weight = ingot_member_making(node, self.core->inputs[1]);
    bool of_codes = input && input->op == &ingot_op_center;
    self.input = of_codes ? input->inputs[0] : self.core->inputs[0];
    self.weight = of_codes ? weight->inputs[0] : self.core->inputs[1];
    self.input_zero = of_codes ? input->inputs[1] : NULL;
    self.weight_zero = of_codes ? weight->inputs[1] : NULL;
    ingot_describe_product(b, &self);
    return self;
}

size_t ingot_pack_strips(ingot_builder *b, const ingot_product *self, ingot_strip_form form) {
    ingot_graph *graph = b->graph;
    const ingot_tensor *weight = self->weight;
    size_t taps = self->window.taps;
    ingot_dim depth = ingot_times(b, self->channels, ingot_packed_taps(form, taps));
    bool of_codes = form.of_codes;
    ingot_dim strip_bytes = ingot_dim_add(
        graph, ingot_times(b, ingot_count_tiles(b, depth, of_codes ? 4 : 1), INGOT_STRIP_ROW_BYTES),
        (ingot_dim)ingot_strip_bytes(of_codes, 0));
    ingot_pack_strips_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_pack_strips, self->columns, INGOT_STRIP_COLUMNS)
             ->pack_strips;
    b->step.grid[1] = self->matrices;
    ingot_dim bytes =
        ingot_dim_mul(graph, ingot_dim_mul(graph, b->step.grid[0], self->matrices), strip_bytes);
    bool is_known = weight->kind == INGOT_TENSOR_CONSTANT && ingot_type_size(weight->type) != 0 &&
                    !weight->encoding.scales && ingot_dim_is_number(bytes) &&
                    ingot_dim_is_number(self->channels) && ingot_dim_is_number(self->columns) &&
                    (!self->weight_zero || self->weight_zero->kind == INGOT_TENSOR_CONSTANT);
    size_t strips =
        is_known ? ingot_prepare_at_load(b, weight, bytes) : ingot_add_workspace(b, weight, bytes);
    void (*pass)(ingot_builder *, void *, const ingot_tensor *) =
        is_known ? ingot_pass_stored : ingot_pass_tensor;
    pass(b, &args->source, weight);
    if (self->weight_zero) {
        pass(b, &args->zeros, self->weight_zero);
        args->zero_stride = !ingot_has_one_element(self->weight_zero);
    }
    ingot_pass_buffer(b, &args->strips, strips);
    ingot_dim source_depth = ingot_times(b, self->channels, taps);
    ingot_pass_size(b, &args->columns, self->columns);
    ingot_pass_size(b, &args->channels, self->channels);
    ingot_pass_size(b, &args->matrix_stride, ingot_dim_mul(graph, source_depth, self->columns));
    ingot_pass_size(b, &args->column_stride, self->is_transposed ? source_depth : 1);
    ingot_pass_size(b, &args->channel_stride,
                    self->is_transposed ? (ingot_dim)taps : self->columns);
    args->taps = taps;
    args->type = is_known ? weight->type : ingot_operand_type(weight);
    args->form = form;
    return strips;
}

void ingot_pass_image(ingot_builder *b, ingot_image *image, const ingot_product *self) {
    const ingot_window *window = &self->window.window;
    ingot_pass_tensor(b, &image->data, self->input);
    if (self->input_zero) {
        ingot_pass_tensor(b, &image->zero, self->input_zero);
    }
    image->type = ingot_operand_type(self->input);
    ingot_pass_size(b, &image->channels, self->pixel_width);
    for (size_t axis = 0; axis < INGOT_MAX_SPATIAL; axis++) {
        ingot_pass_size(b, &image->input[axis], self->window.input[axis]);
        ingot_pass_size(b, &image->output[axis], self->window.output[axis]);
        ingot_pass_size(b, &image->before[axis], window->before[axis]);
        image->kernel[axis] = (size_t)window->kernel[axis];
        image->strides[axis] = (size_t)window->strides[axis];
        image->dilations[axis] = (size_t)window->dilations[axis];
    }
}

/* A few large tiles are shared out evenly only if their number is even. */
static ingot_dim make_even(ingot_builder *b, ingot_dim parts) {
    return ingot_dim_if_less(b->graph, parts, 2, parts,
                             ingot_times(b, ingot_count_tiles(b, parts, 2), 2));
}

/* Cuts the columns finer where the rows alone give too few tiles, down to `narrowest`. */
static ingot_dim count_column_parts(ingot_builder *b, ingot_dim columns, ingot_dim other_tiles,
                                    ingot_dim wanted, size_t narrowest) {
    ingot_graph *graph = b->graph;
    ingot_dim parts =
        ingot_dim_min(graph, ingot_dim_floor_div(graph, columns, (ingot_dim)narrowest),
                      ingot_dim_floor_div(graph, wanted, other_tiles));
    parts = ingot_dim_max(graph, parts, ingot_count_tiles(b, columns, INGOT_GEMM_TILE_COLUMNS));
    return ingot_dim_if_less(graph, other_tiles, 2, make_even(b, parts), parts);
}

bool ingot_has_weight_zeros(const ingot_product *self) {
    const ingot_tensor *zeros = self->weight_zero;
    bool found = zeros && zeros->kind != INGOT_TENSOR_CONSTANT;
    for (size_t i = 0; zeros && !found && i < zeros->bytes; i++) {
        found = ingot_constant_integer(zeros, i) != (zeros->type == INGOT_TYPE_U8 ? 128 : 0);
    }
    return found;
}

bool ingot_is_pointwise(const ingot_window *window, size_t end_axis) {
    bool pointwise = true;
    for (size_t axis = 0; axis < end_axis; axis++) {
        pointwise &= window->kernel[axis] == 1 && window->strides[axis] == 1 &&
                     window->before[axis] == 0 && window->after[axis] == 0;
    }
    return pointwise;
}

static bool is_flat(const ingot_product *self) {
    return self->window.input[0] == 1 && ingot_is_pointwise(&self->window.window, 1);
}

static void lower_gemm(ingot_builder *b, const ingot_product *self) {
    ingot_graph *graph = b->graph;
    bool of_codes = self->input_zero;
    size_t strips = ingot_pack_strips(b, self, (ingot_strip_form){.of_codes = of_codes});
    ingot_dim weight_bytes = ingot_times(b, ingot_dim_mul(graph, self->channels, self->columns),
                                         self->window.taps * sizeof(float));
    size_t tile_rows = INGOT_GEMM_TILE_ROWS / (weight_bytes > CACHED_WEIGHT_BYTES ? 1 : 2);
    ingot_dim row_parts = make_even(b, ingot_count_tiles(b, self->rows, tile_rows));
    ingot_dim height = ingot_dim_mul(graph, row_parts, self->matrices);
    ingot_dim column_parts = count_column_parts(b, self->columns, height, ENOUGH_TILES, 48);

    ingot_gemm_args *args = &ingot_begin_step(b, INGOT_KERNEL_gemm, column_parts, 1)->gemm;
    b->step.grid[1] = height;
    ingot_need_scratch(b, INGOT_GEMM_SCRATCH_BYTES);
    ingot_pass_image(b, &args->image, self);
    ingot_pass_buffer(b, &args->strips, strips);
    ingot_pass_size(b, &args->rows, self->rows);
    ingot_pass_size(b, &args->columns, self->columns);
    ingot_pass_size(b, &args->channels, self->channels);
    ingot_pass_size(b, &args->row_parts, row_parts);
    ingot_pass_size(b, &args->column_parts, column_parts);
    args->is_pointwise = ingot_is_pointwise(&self->window.window, INGOT_MAX_SPATIAL);
    args->is_grouped = self->core->op == &ingot_op_conv;
    args->has_weight_zeros = ingot_has_weight_zeros(self);
    ingot_pass_write_out(b, &args->out, self->node);
}

/* Of one image. */
static ingot_dim count_patches(ingot_builder *b, const ingot_product *self, size_t side) {
    return ingot_dim_mul(b->graph, ingot_count_tiles(b, self->window.output[1], side),
                         ingot_count_tiles(b, self->window.output[2], side));
}

/* The transformed codes have 16 bits, so the products saved must make up for slower ones. Every
 * choice gives the same sums. */
static bool suits_codes(const ingot_builder *b, const ingot_product *self, size_t side) {
    return side >= 2 * ingot_isa_byte_advantage(b->options->isa) && !ingot_has_weight_zeros(self) &&
           self->channels % 32 == 0 && (side == 2 || self->channels <= INGOT_WINOGRAD_4_MOST_CODES);
}

/* The side of its patches, or zero where the plain product is as fast. The batch plays no part, so
 * an image's result does not depend on it. */
static size_t choose_winograd(ingot_builder *b, const ingot_product *self) {
    const ingot_window *window = &self->window.window;
    ingot_dim limit = b->options->most_winograd_channels;
    bool fits = self->core->op == &ingot_op_conv && is_flat(self) && self->matrices == 1 &&
                self->weight->kind == INGOT_TENSOR_CONSTANT &&
                self->channels % INGOT_STRIP_COLUMNS == 0 && self->channels >= WINOGRAD_CHANNELS &&
                self->channels <= (limit ? limit : WINOGRAD_MOST_CHANNELS) &&
                self->columns >= WINOGRAD_CHANNELS;
    for (size_t axis = 1; axis < INGOT_MAX_SPATIAL; axis++) {
        fits &=
            window->kernel[axis] == 3 && window->strides[axis] == 1 && window->dilations[axis] == 1;
    }
    for (size_t side = 4; fits && side >= 2; side /= 2) {
        if (count_patches(b, self, side) >= WINOGRAD_PATCHES && /* as a formula is, too */
            (!self->input_zero || suits_codes(b, self, side))) {
            return side;
        }
    }
    return 0;
}

static void lower_winograd(ingot_builder *b, const ingot_product *self, size_t side) {
    size_t strips =
        ingot_pack_strips(b, self, (ingot_strip_form){self->input_zero != NULL, (uint32_t)side});
    ingot_dim patches =
        ingot_dim_mul(b->graph, self->input->shape.dims[0], count_patches(b, self, side));
    ingot_dim patch_parts =
        make_even(b, ingot_count_tiles(b, patches, INGOT_WINOGRAD_TILE_PATCHES));
    ingot_dim column_parts = count_column_parts(b, self->columns, patch_parts, 2, 64);
    ingot_winograd_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_winograd, column_parts, 1)->winograd;
    b->step.grid[1] = patch_parts;
    ingot_need_scratch(b, ingot_winograd_scratch_bytes(side, (size_t)self->channels));
    ingot_pass_image(b, &args->image, self);
    ingot_pass_buffer(b, &args->strips, strips);
    args->patch = side;
    ingot_pass_size(b, &args->patch_count, patches);
    ingot_pass_size(b, &args->patch_parts, patch_parts);
    ingot_pass_size(b, &args->column_parts, column_parts);
    ingot_pass_write_out(b, &args->out, self->node);
}

static bool fits_window_kernel(const ingot_product *self) {
    const ingot_window *window = &self->window.window;
    bool fits = is_flat(self);
    for (size_t axis = 1; axis < INGOT_MAX_SPATIAL; axis++) {
        fits &= INGOT_WINDOW_TILE_SIDE * window->strides[axis] +
                    window->kernel[axis] * window->dilations[axis] <=
                LONGEST_REACH;
    }
    return fits;
}

static ingot_window_args *begin_window(ingot_builder *b, const ingot_product *self,
                                       ingot_window_mode mode) {
    ingot_dim height = ingot_dim_mul(b->graph, self->input->shape.dims[0],
                                     count_patches(b, self, INGOT_WINDOW_TILE_SIDE));
    ingot_dim parts = count_column_parts(b, ingot_last_dim(self->input), height, ENOUGH_TILES, 32);
    ingot_window_args *args = &ingot_begin_step(b, INGOT_KERNEL_window, parts, 1)->window;
    b->step.grid[1] = height;
    ingot_pass_image(b, &args->image, self);
    ingot_pass_size(b, &args->channel_parts, parts);
    ingot_need_scratch(b, ingot_window_reach(&args->image, 1) *
                              ingot_window_reach(&args->image, 2) * INGOT_STRIP_ROW_BYTES);
    args->mode = mode;
    return args;
}

static bool is_depthwise(const ingot_product *self) {
    bool is_exact = !self->input_zero || (self->window.taps <= MOST_EXACT_TAPS &&
                                          self->node->outputs[0]->type != INGOT_TYPE_I32);
    return self->core->op == &ingot_op_conv && self->channels == 1 && self->columns == 1 &&
           is_exact && fits_window_kernel(self);
}

static void lower_depthwise(ingot_builder *b, ingot_product self) {
    self.columns = self.matrices;
    self.matrices = 1;
    size_t strips = ingot_pack_strips(b, &self, (ingot_strip_form){0});
    ingot_window_args *args = begin_window(b, &self, INGOT_WINDOW_WEIGHTED);
    ingot_pass_buffer(b, &args->strips, strips);
    ingot_pass_write_out(b, &args->out, self.node);
}

bool ingot_lower_product(ingot_builder *b, const ingot_node *node) {
    ingot_product self = describe(b, node);
    if (!self.input_zero && self.core->outputs[0]->type != INGOT_TYPE_F32) {
        return false;
    }
    size_t side = b->options->skips_winograd ? 0 : choose_winograd(b, &self);
    if (side != 0) {
        lower_winograd(b, &self, side);
    } else if (is_depthwise(&self)) {
        lower_depthwise(b, self);
    } else {
        lower_gemm(b, &self);
    }
    return true;
}

bool ingot_lower_pool(ingot_builder *b, const ingot_node *node) {
    ingot_product self = {.input = node->inputs[0],
                          .window = ingot_window_of(node),
                          .pixel_width = ingot_last_dim(node->inputs[0])};
    ingot_type type = node->outputs[0]->type;
    bool is_max = node->op == &ingot_op_max_pool;
    if (!fits_window_kernel(&self) ||
        !(type == INGOT_TYPE_F32 || (is_max && ingot_type_is_byte(type)))) {
        return false;
    }
    ingot_window_args *args = begin_window(b, &self, is_max ? INGOT_WINDOW_MAX : INGOT_WINDOW_SUM);
    ingot_pass_write_out(b, &args->out, node);
    return true;
}
