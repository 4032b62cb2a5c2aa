#include "backends/gpu/cuda/precompiled.h"

const ingot_cuda_fatbin ingot_cuda_fatbins[] = {{0}};
