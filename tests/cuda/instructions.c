/* Reading an `asm` statement, and the instructions of one lane, as NVIDIA's PTX manual defines
 * them. */
#include "dtype/minifloat.h"
#include "emulator.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static float read_float(lane_operands own, size_t index) {
    return ingot_f32_from_bits((uint32_t)read_operand(own, index));
}

static float read_half(lane_operands own, size_t index) {
    return ingot_f16_to_f32((uint16_t)read_operand(own, index));
}

static void to_half(lane_operands own) {
    write_operand(own, 0, ingot_f32_to_f16(read_float(own, 1)));
}

/* The first input goes to the upper half. */
static void to_two_halves(lane_operands own) {
    write_operand(own, 0,
                  (uint32_t)ingot_f32_to_f16(read_float(own, 1)) << 16 |
                      ingot_f32_to_f16(read_float(own, 2)));
}

static void from_half(lane_operands own) {
    write_operand(own, 0, ingot_f32_bits(read_half(own, 1)));
}

static void multiply_halves(lane_operands own) {
    write_operand(own, 0, ingot_f32_to_f16(read_half(own, 1) * read_half(own, 2)));
}

static void add_halves(lane_operands own) {
    write_operand(own, 0, ingot_f32_to_f16(read_half(own, 1) + read_half(own, 2)));
}

static uint32_t join_bf16(float low, float high) {
    return (uint32_t)ingot_f32_to_bf16(high) << 16 | ingot_f32_to_bf16(low);
}

static void to_two_bf16(lane_operands own) {
    write_operand(own, 0, join_bf16(read_float(own, 2), read_float(own, 1)));
}

static void multiply_two_bf16(lane_operands own) {
    float products[2];
    for (size_t i = 0; i < 2; i++) {
        products[i] = ingot_bf16_to_f32((uint16_t)(read_operand(own, 1) >> 16 * i)) *
                      ingot_bf16_to_f32((uint16_t)(read_operand(own, 2) >> 16 * i));
    }
    write_operand(own, 0, join_bf16(products[0], products[1]));
}

static float flushed(float x) {
    return fpclassify(x) == FP_SUBNORMAL ? copysignf(0, x) : x;
}

static void reciprocal(lane_operands own) {
    write_operand(own, 0, ingot_f32_bits(flushed(1 / flushed(read_float(own, 1)))));
}

static void power_of_two(lane_operands own) {
    write_operand(own, 0, ingot_f32_bits(flushed(exp2f(read_float(own, 1)))));
}

/* A selector's low three bits pick a byte, and its top bit spreads that byte's sign. */
static void permute(lane_operands own) {
    const uint64_t bytes = read_operand(own, 1) | read_operand(own, 2) << 32;
    uint32_t result = 0;
    for (size_t i = 0; i < 4; i++) {
        const uint64_t selector = read_operand(own, 3) >> 4 * i;
        const uint32_t byte = bytes >> 8 * (selector & 7) & 0xFF;
        result |= (selector & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    write_operand(own, 0, result);
}

/* Target, source and size, and perhaps how much of that is read; the rest is zeros. */
static void copy(lane_operands own) {
    const size_t bytes = read_operand(own, 2);
    const void *source = (const void *)read_operand(own, 1); /* NOLINT(performance-no-int-to-ptr) */
    start_copy(shared_at(read_operand(own, 0), bytes), source, bytes,
               operand_at(own, 3)->bytes > 0 ? read_operand(own, 3) : bytes);
}

static void commit_group(lane_operands own) {
    (void)own;
    end_batch();
}

static void wait_group(lane_operands own) {
    wait_for_batches(read_operand(own, 0));
}

static void sync_barrier(lane_operands own) {
    reach_barrier(read_operand(own, 0), read_operand(own, 1), true);
}

static void arrive_at_barrier(lane_operands own) {
    reach_barrier(read_operand(own, 0), read_operand(own, 1), false);
}

static void init_signal(lane_operands own) {
    begin_signal(read_operand(own, 0), read_operand(own, 1));
}

static void arrive_at_signal(lane_operands own) {
    count_on_signal(read_operand(own, 0), 1, 0);
}

static void arrive_after_copies(lane_operands own) {
    tie_copies(read_operand(own, 0));
    arrive_at_signal(own);
}

static void expect_bytes(lane_operands own) {
    count_on_signal(read_operand(own, 0), 0, (int64_t)read_operand(own, 1));
}

/* Target, source, size and signal. */
static void copy_in_bulk(lane_operands own) {
    const void *source = (const void *)read_operand(own, 1); /* NOLINT(performance-no-int-to-ptr) */
    start_long_copy(read_operand(own, 0), source, read_operand(own, 2), read_operand(own, 3));
    count_on_signal(read_operand(own, 3), 0, -(int64_t)read_operand(own, 2));
}

/* Signal and phase, and then the result and its values for yes and no. It never gives up. */
static void try_wait(lane_operands own) {
    wait_for_signal(read_operand(own, 0), (unsigned)read_operand(own, 1));
    write_operand(own, 2, (uint32_t)read_operand(own, 3));
}

/* Fences, caches and the count of registers are not modelled. */
static void nothing(lane_operands own) {
    (void)own;
}

static const instruction lane_instructions[] = {
    {"", 75, .in_lane = nothing},
    {"fence.proxy.async.shared::cta", 90, .in_lane = nothing},
    {"wgmma.fence.sync.aligned", 90, .in_lane = nothing},
    {"setmaxnreg.dec.sync.aligned.u32", 90, .in_lane = nothing},
    {"setmaxnreg.inc.sync.aligned.u32", 90, .in_lane = nothing},
    {"prefetch.global.L2", 75, .in_lane = nothing},
    {"bar.sync", 75, .in_lane = sync_barrier},
    {"bar.arrive", 75, .in_lane = arrive_at_barrier},
    {"mbarrier.init.shared::cta.b64", 80, .in_lane = init_signal},
    {"mbarrier.arrive.shared::cta.b64", 80, .in_lane = arrive_at_signal},
    {"mbarrier.expect_tx.shared::cta.b64", 90, .in_lane = expect_bytes},
    {"mbarrier.try_wait.parity.shared::cta.b64", 90, .in_lane = try_wait},
    {"cp.async.mbarrier.arrive.noinc.shared::cta.b64", 80, .in_lane = arrive_after_copies},
    {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes", 90,
     .in_lane = copy_in_bulk},
    {"cvt.rn.bf16x2.f32", 80, .in_lane = to_two_bf16},
    {"mul.rn.bf16x2", 90, .in_lane = multiply_two_bf16},
    {"rcp.approx.ftz.f32", 75, .in_lane = reciprocal},
    {"cvt.rn.f16.f32", 75, .in_lane = to_half},
    {"cvt.rn.f16x2.f32", 80, .in_lane = to_two_halves},
    {"cvt.f32.f16", 75, .in_lane = from_half},
    {"mul.f16", 75, .in_lane = multiply_halves},
    {"add.f16", 75, .in_lane = add_halves},
    {"ex2.approx.ftz.f32", 75, .in_lane = power_of_two},
    {"prmt.b32", 75, .in_lane = permute},
    {"cp.async.cg.shared.global", 80, .in_lane = copy},
    {"cp.async.ca.shared.global", 80, .in_lane = copy},
    {"cp.async.commit_group", 80, .in_lane = commit_group},
    {"cp.async.wait_group", 80, .in_lane = wait_group},
    {0},
};

static const instruction *find(const instruction *table, const char *name, size_t length) {
    for (; table->name; table++) {
        if (strlen(table->name) == length && strncmp(table->name, name, length) == 0) {
            return table;
        }
    }
    return NULL;
}

static void read_statement(emulated_statement *self) {
    static const char declaration[] = "{ .reg .pred p; ";
    const char *name = self->text;
    name += strncmp(name, declaration, strlen(declaration)) == 0 ? strlen(declaration) : 0;
    const size_t length = strcspn(name, " ;");
    const instruction *found = find(lane_instructions, name, length);
    found = found ? found : find(warp_instructions, name, length);
    if (!found) {
        fail_launch("an instruction is unknown:", self->text);
    }
    memset(self->operands, -1, sizeof self->operands);
    size_t count = 0;
    for (char *at = (char *)name + length; *at && count < EMULATED_MOST_OPERANDS;) {
        if (*at == '%') {
            self->operands[count++] = (int)strtol(at + 1, &at, 10);
        } else if (isdigit((unsigned char)*at) && at[-1] == ' ') {
            self->numbers[count++] = (emulated_operand){strtoull(at, &at, 0), .bytes = 4};
        } else {
            at++;
        }
    }
    self->instruction = found;
    emulator_log(found->name);
}

void emulated_asm(emulated_statement *statement, const emulated_operand *operands) {
    if (!statement->instruction) {
        read_statement(statement);
    }
    const instruction *known = statement->instruction;
    if (current_launch()->capability < known->oldest_capability) {
        fail_launch("this GPU lacks", known->name);
    }
    if (known->in_warp) {
        meet_warp(known->in_warp, (lane_operands){statement, operands});
    } else {
        known->in_lane((lane_operands){statement, operands});
    }
}

static void shuffle(const lane_operands *lanes) {
    for (size_t i = 0; i < WARP_LANES; i++) {
        write_operand(
            lanes[i], 0,
            (uint32_t)read_operand(lanes[(i ^ read_operand(lanes[i], 1)) % WARP_LANES], 0));
    }
}

uint32_t emulated_shuffle(uint32_t mask, uint32_t bits, unsigned lane_mask) {
    static const emulated_statement statement = {"shfl.sync.bfly", .operands = {0, 1}};
    if (mask != UINT32_MAX) {
        fail_launch("a shuffle is of less than a whole warp", "");
    }
    const emulated_operand operands[] = {{bits, &bits, sizeof bits}, {.bits = lane_mask}};
    meet_warp(shuffle, (lane_operands){&statement, operands});
    return bits;
}
