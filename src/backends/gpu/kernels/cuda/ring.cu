/* A ring of stages in shared memory, on Hopper. A group has FEEDERS more items than its ITEMS. They
 * only fill the stages, which the others use in the same order, and neither side waits for more
 * than the stage at hand. The kernel defines STAGES first. */
#include "warp_groups.cu"

#define FEEDER (ITEM - ITEMS)

/* A signal comes when enough items have arrived at it and its bytes have landed. It then changes
 * its phase, and counts anew. */
typedef ulong signal;

struct ring_signals {
    signal filled[STAGES];
    signal emptied[STAGES];
};

struct ring_place {
    uint stage;
    uint phase;
};

DEVICE void move_on(ring_place &place) {
    place = place.stage + 1 == STAGES ? ring_place{0, place.phase ^ 1}
                                      : ring_place{place.stage + 1, place.phase};
}

DEVICE void begin_signal(signal *self, uint arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :
                 : "r"(shared_address(self)), "r"(arrivals)
                 : "memory");
}

DEVICE void wait_for_signal(signal *self, uint phase) {
    uint has_come;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                     "selp.b32 %0, 1, 0, p; }"
                     : "=r"(has_come)
                     : "r"(shared_address(self)), "r"(phase)
                     : "memory");
    } while (!has_come);
}

/* All items call it. */
DEVICE void begin_ring(ring_signals *ring) {
    if (ITEM < STAGES) {
        begin_signal(&ring->filled[ITEM], FEEDERS);
        begin_signal(&ring->emptied[ITEM], WARPS);
        show_copies_to_groups();
    }
    __syncthreads();
}

/* ---- For the feeders ---- */

/* They give most of their registers to the others. */
DEVICE void begin_feeding() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
}

/* The phase before the first counts as over. */
DEVICE void begin_stage(ring_signals *ring, ring_place place) {
    wait_for_signal(&ring->emptied[place.stage], place.phase ^ 1);
}

/* One item's copy of many bytes, a multiple of 16, by the copy engine. */
DEVICE void start_long_copy(ring_signals *ring, ring_place place, void *target, const void *source,
                            uint bytes) {
    const uint filled = shared_address(&ring->filled[place.stage]);
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;"
                 :
                 : "r"(filled), "r"(bytes)
                 : "memory");
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];"
                 :
                 : "r"(shared_address(target)), "l"(source), "r"(bytes), "r"(filled)
                 : "memory");
}

/* The stage is filled once every feeder's copies so far have landed. */
DEVICE void end_stage(ring_signals *ring, ring_place &place) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
                 :
                 : "r"(shared_address(&ring->filled[place.stage]))
                 : "memory");
    move_on(place);
}

DEVICE void end_feeding() {
    end_batch_of_copies();
    wait_for_copies<0>();
}

/* ---- For the others ---- */

DEVICE void begin_taking() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
}

/* Returns the next stage's index, once it is filled. As in CUTLASS's kernels, the signal alone
 * shows the copies to `wgmma`. */
DEVICE uint take_stage(ring_signals *ring, ring_place &place) {
    const uint stage = place.stage;
    wait_for_signal(&ring->filled[stage], place.phase);
    move_on(place);
    return stage;
}

/* Right after the warp's wait for the last products that read it. */
DEVICE void give_back_stage(ring_signals *ring, uint stage) {
    if (LANE == 0) {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];"
                     :
                     : "r"(shared_address(&ring->emptied[stage]))
                     : "memory");
    }
}

/* The two warp groups can take turns, so that one has the tensor cores while the other has other
 * work. Barriers 0 and 1 are those of all items and of BARRIER. */

DEVICE void wait_for_turn() {
    asm volatile("bar.sync %0, %1;" : : "r"(2 + WARP_GROUP), "n"(ITEMS) : "memory");
}

DEVICE void pass_turn() {
    asm volatile("bar.arrive %0, %1;" : : "r"(3 - WARP_GROUP), "n"(ITEMS) : "memory");
}
