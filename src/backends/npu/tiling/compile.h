/* The compiler: from a plan to its tiling table and the kernels that it uses. */
#ifndef INGOT_BACKENDS_NPU_TILING_COMPILE_H
#define INGOT_BACKENDS_NPU_TILING_COMPILE_H

#include "backends/cpu/program.h"
#include "backends/npu/code/library.h"
#include "backends/npu/table/table.h"

/* What the plan must be built with. */
ingot_plan_options ingot_npu_plan_options(ingot_isa isa);

/* Of all in the plan that a table relies on. It is the same after the graph is saved and loaded. */
uint64_t ingot_npu_fingerprint(const ingot_cpu_program *program);

/* Gives stages to every step that has a kernel, whether or not its tiles will fit. The caller frees
 * the table after a failure too. */
ingot_status ingot_npu_compile(const ingot_cpu_program *program, ingot_npu_linker *linker,
                               ingot_npu_table *table);

#endif
