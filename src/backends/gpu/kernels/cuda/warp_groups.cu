/* Hopper's tensor cores, which only four warps together can use in full. Each warp brings its own
 * 16 rows in registers, as in mma.cu, and the instruction reads the columns from shared memory by
 * itself. A product only starts where it is written: its registers and its memory must be left
 * alone until it has been waited for. */
#include "copies.cu"
#include "mma.cu"

#define WARP_GROUP (ITEM / 128)

/* Between an item's writes to shared memory and the barrier after which `wgmma` or the copy engine
 * uses them. */
DEVICE void show_copies_to_groups() {
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

/* After their registers are written. */
DEVICE void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

DEVICE void end_batch_of_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/* Until no more than the latest LEFT batches are under way. */
template <uint LEFT> DEVICE void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(LEFT) : "memory");
}

/* These keep the compiler from moving the registers' other uses past this point. */
template <uint COUNT> DEVICE void pin_sums(float (*sums)[4]) {
    FOR_EACH(i, 4 * COUNT) {
        asm volatile("" : "+f"(sums[i / 4][i % 4]) : : "memory");
    }
}

DEVICE void pin_operand(bundle<uint, 4> &a) {
    FOR_EACH(i, 4) {
        asm volatile("" : "+r"(a.at[i]) : : "memory");
    }
}

/* An operand is made of blocks of eight lines. The strides are in bytes. */
DEVICE ulong describe_blocks(const void *start, uint leading_stride, uint stride) {
    return (shared_address(start) & 0x3FFFF) / 16 | (ulong)(leading_stride / 16) << 16 |
           (ulong)(stride / 16) << 32;
}

/* A line is 128 bytes here, and its pieces of 16 change places so that a block's lines start in
 * different banks. Blocks follow each other, from a multiple of their size. */
#define LINE_BYTES 128
#define LINE_PIECES (LINE_BYTES / 16)

struct __align__(8 * LINE_BYTES) line_block {
    quad pieces[8][LINE_PIECES];
};

DEVICE quad *piece_at(line_block *blocks, uint line, uint piece) {
    return &blocks[line / 8].pieces[line % 8][piece ^ line % 8];
}

/* If a line holds an input of 64 columns, those of the next 64 are `leading_stride` further on. */
DEVICE ulong describe_lines(const line_block *blocks, uint leading_stride = 16) {
    return describe_blocks(blocks, leading_stride, sizeof(line_block)) | 1ul << 62;
}

DEVICE ulong skip_bytes(ulong description, uint bytes) {
    return description + bytes / 16;
}

#define TILE_SUMS(d) "+f"((d)[0]), "+f"((d)[1]), "+f"((d)[2]), "+f"((d)[3])
#define SUMS_OF_4_TILES(d)                                                                         \
    TILE_SUMS((d)[0]), TILE_SUMS((d)[1]), TILE_SUMS((d)[2]), TILE_SUMS((d)[3])
#define SUMS_OF_8_TILES(d) SUMS_OF_4_TILES(d), SUMS_OF_4_TILES((d) + 4)
#define FIRST_32_SUMS                                                                              \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                       \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NEXT_32_SUMS                                                                               \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "             \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

/* 32 inputs of 64 columns. */
template <int ADDS> DEVICE void start_fp8_product(float (*sums)[4], const uint *a, ulong b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 "
                 "{" FIRST_32_SUMS "}, {%32, %33, %34, %35}, %36, %37, 1, 1;"
                 : SUMS_OF_8_TILES(sums)
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(ADDS)
                 : "memory");
}

#if defined(INPUT_FORM) && INPUT_FORM == INGOT_TYPE_BF16
#define BOTH_TYPES "bf16.bf16"
#else
#define BOTH_TYPES "f16.f16"
#endif

/* 16 inputs of 64 or 128 columns. A line is a column's, unless B is TRANSPOSED. */
template <uint COLUMNS, int ADDS = 1, int TRANSPOSED = 0>
DEVICE void start_product(float (*sums)[4], const uint *a, ulong b) {
    if constexpr (COLUMNS == 64) {
        asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." BOTH_TYPES " "
                     "{" FIRST_32_SUMS "}, {%32, %33, %34, %35}, %36, %37, 1, 1, %38;"
                     : SUMS_OF_8_TILES(sums)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(ADDS),
                       "n"(TRANSPOSED)
                     : "memory");
    } else {
        asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32." BOTH_TYPES " "
                     "{" FIRST_32_SUMS ", " NEXT_32_SUMS "}, "
                     "{%64, %65, %66, %67}, %68, %69, 1, 1, %70;"
                     : SUMS_OF_8_TILES(sums), SUMS_OF_8_TILES(sums + 8)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(ADDS),
                       "n"(TRANSPOSED)
                     : "memory");
    }
}
