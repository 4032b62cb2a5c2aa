/* cublas_products CHUNKS TOKENS LAYERS OUTPUTS INPUTS [LAYERS OUTPUTS INPUTS]...
 *
 * Prints the nanoseconds that cuBLAS takes for a prompt of so many chunks of TOKENS. Each FP16
 * matmul is in the first LAYERS layers, and sums in floats. A GPU slows down to keep within its
 * power, so the operands are random and it is timed as `ingot bench` is: the best of three prompts,
 * after one more. */
#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

enum {
    TIMED_PASSES = 3
};

struct product {
    int layers;
    int outputs;
    int inputs;
    const half *weights;
    const half *rows;
    half *results;
};

static void require(bool has_worked, const char *doing) {
    if (!has_worked) {
        fprintf(stderr, "cublas_products: %s failed: %s\n", doing,
                cudaGetErrorString(cudaGetLastError()));
        exit(1);
    }
}

static __global__ void fill(half *values, size_t count) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        values[i] = (float)(short)(i * 0x9E3779B97F4A7C15U >> 48) / (1 << 20);
    }
}

static half *random_halves(size_t count) {
    half *values;
    require(cudaMalloc(&values, count * sizeof *values) == cudaSuccess, "allocating");
    fill<<<(unsigned)(count / 256 + 1), 256>>>(values, count);
    require(cudaDeviceSynchronize() == cudaSuccess && cudaPeekAtLastError() == cudaSuccess,
            "filling");
    return values;
}

static void multiply(cublasHandle_t handle, const product &p, int tokens) {
    const float one = 1;
    const float zero = 0;
    require(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, p.outputs, tokens, p.inputs, &one,
                         p.weights, CUDA_R_16F, p.inputs, p.rows, CUDA_R_16F, p.inputs, &zero,
                         p.results, CUDA_R_16F, p.outputs, CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS,
            "a matmul");
}

static void run_chunk(cublasHandle_t handle, const std::vector<product> &products, int tokens) {
    for (int layer = 0; layer < products[0].layers; layer++) {
        for (const product &p : products) {
            if (layer < p.layers) {
                multiply(handle, p, tokens);
            }
        }
    }
}

int main(int count, char **words) {
    require(count >= 6 && count % 3 == 0, "reading the arguments");
    const int chunks = atoi(words[1]);
    const int tokens = atoi(words[2]);
    std::vector<product> products;
    for (int i = 3; i < count; i += 3) {
        const size_t outputs = atoi(words[i + 1]);
        const size_t inputs = atoi(words[i + 2]);
        products.push_back({atoi(words[i]), (int)outputs, (int)inputs,
                            random_halves(outputs * inputs), random_halves(tokens * inputs),
                            random_halves(tokens * outputs)});
    }
    cublasHandle_t handle;
    cudaEvent_t start;
    cudaEvent_t end;
    require(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "starting cuBLAS");
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    float best = 1e30f;
    for (int pass = 0; pass <= TIMED_PASSES; pass++) {
        float milliseconds;
        cudaEventRecord(start);
        for (int chunk = 0; chunk < chunks; chunk++) {
            run_chunk(handle, products, tokens);
        }
        cudaEventRecord(end);
        require(cudaEventSynchronize(end) == cudaSuccess, "waiting");
        cudaEventElapsedTime(&milliseconds, start, end);
        best = pass == 0 ? best : std::min(best, milliseconds);
    }
    printf("%.0f\n", best * 1e6);
}
