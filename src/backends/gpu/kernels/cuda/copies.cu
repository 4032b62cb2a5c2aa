/* Copies into shared memory that run while the warp computes. An item ends a batch of them, and
 * later waits for it; a barrier then shows them to the other items. Turing copies at once. */
#include "warp.cu"

DEVICE uint shared_address(const void *place) {
    return (uint)__cvta_generic_to_shared(place);
}

/* If the source is not `wanted`, it is not read, and zeros arrive. */
DEVICE void start_copy_16(void *target, const void *source, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(target)), "l"(source), "r"(wanted ? 16 : 0)
                 : "memory");
#else
    *(quad *)target = wanted ? *(const quad *)source : quad{};
#endif
}

DEVICE void start_copy_4(void *target, const void *source) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                 :
                 : "r"(shared_address(target)), "l"(source)
                 : "memory");
#else
    *(uint *)target = *(const uint *)source;
#endif
}

DEVICE void end_batch_of_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" : : : "memory");
#endif
}

/* Until no more than the latest LEFT batches are under way. */
template <uint LEFT> DEVICE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" : : "n"(LEFT) : "memory");
#endif
}
