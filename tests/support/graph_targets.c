#include "support/graph_targets.h"

#include "base/cpu.h"
#include "ingot/cpu.h"

#include <string.h>

static rig *open_rig;

bool target_at(size_t index, rig_options *options) {
    for (size_t backend = 0; ingot_backend_list(backend); backend++) {
        const char *name = ingot_backend_list(backend)->name;
        bool is_cpu = strcmp(name, "cpu") == 0;
        size_t variants = is_cpu ? (size_t)ingot_isa_detect() + 1 : 1;
        if (index < variants) {
            options->backend = name;
            options->isa = is_cpu ? ingot_isa_name((ingot_isa)index) : NULL;

            /* The fastest has a worker, whose polling would slow the suite if all had one. */
            options->extra_threads = is_cpu && index + 1 == variants;
            return true;
        }
        index -= variants;
    }
    return false;
}

void every_instruction_set_is_a_target(void **state) {
    (void)state;
    ingot_isa best = ingot_isa_detect();
    for (ingot_isa isa = 0; isa <= best; isa++) {
        rig *r = rig_open((rig_options){.isa = ingot_isa_name(isa)});
        assert_string_equal(ingot_cpu_isa(r->backend), ingot_isa_name(isa));
        rig_close(r);
    }
    for (ingot_isa isa = best + 1; isa < INGOT_ISA_COUNT; isa++) {
        print_message("not tested: this processor lacks %s\n", ingot_isa_name(isa));
    }
    if (best + 1 < INGOT_ISA_COUNT) {
        skip();
    }
}

static void run_on(rig_options options, const rig_test_body *body) {
    open_rig = rig_open(options);
    body->run(open_rig);
    rig_close(open_rig);
    open_rig = NULL;
}

void run_on_default_target(void **state) {
    run_on((rig_options){0}, *state);
}

void run_on_every_target(void **state) {
    rig_options options = {0};
    for (size_t index = 0; target_at(index, &options); index++) {
        run_on(options, *state);
    }
}

int close_rig_after_failure(void **state) {
    (void)state;
    if (open_rig) {
        print_error("the target was: %s\n", open_rig->label);
        rig_close(open_rig);
        open_rig = NULL;
    }
    return 0;
}
