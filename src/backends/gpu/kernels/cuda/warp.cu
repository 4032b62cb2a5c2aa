/* Warps, and loads of several words at once. All 32 lanes must make an exchange together. */
#include "numbers.cu"

#define WARPS (ITEMS / 32)
#define WARP (ITEM / 32)
#define LANE (ITEM % 32)

#define FOR_WARPS(i, count) for (uint i = WARP; i < (count); i += WARPS)
#define FOR_EACH(i, count)                                                                         \
    UNROLL                                                                                         \
    for (uint i = 0; i < (count); i++)

/* These work on each stretch of `lanes` neighbours, a power of two, and all get the result. */

template <typename T> DEVICE T sum_among(uint lanes, T own) {
    for (uint distance = 1; distance < lanes; distance *= 2) {
        own += __shfl_xor_sync(~0u, own, distance);
    }
    return own;
}

template <typename T> DEVICE T largest_among(uint lanes, T own) {
    for (uint distance = 1; distance < lanes; distance *= 2) {
        own = max(own, __shfl_xor_sync(~0u, own, distance));
    }
    return own;
}

/* One instruction loads or stores it, from an address that is a multiple of its size. */
template <typename T, uint N> struct __align__(sizeof(T) * N) bundle {
    T at[N];
};

typedef bundle<float, 4> quad;

/* Four neighbours, of which `count` exist. The others are zeros. */
DEVICE quad load_quad(tensor x, ulong index, uint count) {
    if (count >= 4 && index % 4 == 0 && x.type == INGOT_TYPE_F32) {
        return AS(const quad, x)[index / 4];
    }
    quad found;
    FOR_EACH(i, 4) {
        found.at[i] = i < count ? load(x, index + i) : 0;
    }
    return found;
}

DEVICE void store_quad(tensor x, ulong index, uint count, quad values) {
    if (count >= 4 && index % 4 == 0 && x.type == INGOT_TYPE_F32) {
        AS(quad, x)[index / 4] = values;
        return;
    }
    FOR_EACH(i, 4) {
        if (i < count) {
            store(x, index + i, values.at[i]);
        }
    }
}
