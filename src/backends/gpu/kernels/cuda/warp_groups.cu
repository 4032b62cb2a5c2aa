/* Hopper's FP8 cores, which only four warps together can use. Each warp still brings its own rows
 * in registers, as in mma.cu, and the instruction reads the tokens from shared memory by itself. */
#include "copies.cu"
#include "fragments.cu"

#define GROUP_TILES 8 /* of eight tokens, in one instruction */

/* It takes them in blocks of eight tokens by 16 bytes. A step's four blocks lie together. */
#define BLOCK_BYTES 128

DEVICE uint place_of_codes(uint token, uint piece) {
    return (token / 8 * 4 + piece) * BLOCK_BYTES + token % 8 * 16;
}

/* In units of 16 bytes: the start, the way to the next inputs, and the way to the next tokens. */
DEVICE ulong describe_codes(const uchar *start) {
    return (shared_address(start) & 0x3FFFF) / 16 | (ulong)(BLOCK_BYTES / 16) << 16 |
           (ulong)(4 * BLOCK_BYTES / 16) << 32;
}

/* Between an item's copies and the barrier after which the instruction reads them. */
DEVICE void show_copies_to_groups() {
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

/* 32 inputs. It only starts here, and `d` must be left alone until it has ended. */
template <int ADDS> DEVICE void start_product(float *d, const uint *a, ulong codes) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 "
                 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                 "{%32, %33, %34, %35}, %36, %37, 1, 1;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]),
                   "+f"(d[6]), "+f"(d[7]), "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11]),
                   "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15]), "+f"(d[16]), "+f"(d[17]),
                   "+f"(d[18]), "+f"(d[19]), "+f"(d[20]), "+f"(d[21]), "+f"(d[22]), "+f"(d[23]),
                   "+f"(d[24]), "+f"(d[25]), "+f"(d[26]), "+f"(d[27]), "+f"(d[28]), "+f"(d[29]),
                   "+f"(d[30]), "+f"(d[31])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(codes), "n"(ADDS)
                 : "memory");
}

/* One step of both of a panel's tiles, as the sums of each eight tokens in turn. */
DEVICE void multiply_in_group(const packed_weights &w, const uchar *codes,
                              float (*parts)[4 * GROUP_TILES]) {
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
    FOR_EACH(tile, 2) {
        start_product<0>(parts[tile], operand_at(w.codes, tile).at, describe_codes(codes));
        start_product<1>(parts[tile], operand_at(w.codes + 2, tile).at,
                         describe_codes(codes + place_of_codes(0, 2)));
    }
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : : : "memory");
    FOR_EACH(i, 2 * 4 * GROUP_TILES) { /* so that no use moves above the wait */
        asm volatile("" : "+f"(parts[i % 2][i / 2]) : : "memory");
    }
}
