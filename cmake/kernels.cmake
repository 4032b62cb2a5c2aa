# The kernels: the same sources, compiled freestanding once for each instruction set.

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/*.c)
list(FILTER kernel_sources EXCLUDE REGEX "/kernels/(dispatch.c$|builtins.c$|array/)")

# Adds an object library of `sources` for one instruction set; further arguments are compiler flags.
function(add_kernel_objects target sources variant)
  add_library(${target} OBJECT ${sources})
  # Reading the intrinsics and tracking unrolled variables would be over half of the compiling.
  target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/kernels/simd/simd.h)
  target_compile_options(${target} PRIVATE -DINGOT_VARIANT=${variant} -ffreestanding -g1
    -fno-stack-protector -ffunction-sections -fdata-sections ${kernel_instrument_flags} ${ARGN})
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Loops must not become calls to memset, and plain ones are worth vectorizing. TER sinks
    # the arithmetic of an unrolled block below all of its loads, which then spill.
    target_compile_options(${target} PRIVATE
      -fno-tree-loop-distribute-patterns -fvect-cost-model=dynamic -fno-tree-ter)
  elseif(INGOT_INSTRUMENT STREQUAL fuzzer) # their loops would only slow and distract it
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
endfunction()

function(add_kernel_variant name)
  add_kernel_objects(kernels_${name} "${kernel_sources}" ${name} ${ARGN})
  set_target_properties(kernels_${name} PROPERTIES ISA_FLAGS "${ARGN}")
endfunction()

# Also sets RUNS_HERE_NAME. Tests cannot reach a variant that this processor lacks, so an
# instrumented build has the plain one in its place.
include(CheckCSourceRuns)
macro(add_x86_variant name feature)
  if(INGOT_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
    unset(RUNS_HERE_${name} CACHE) # the folder may have come from another machine
    check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"${feature}\"); }"
                        RUNS_HERE_${name})
  endif()
  if(INGOT_INSTRUMENT AND INGOT_BUILD_TESTS AND NOT RUNS_HERE_${name})
    target_compile_definitions(kernels_dispatch PRIVATE ingot_kernels_${name}=ingot_kernels_scalar)
  else()
    add_kernel_variant(${name} ${ARGN})
    list(APPEND kernel_objects kernels_${name})
  endif()
endmacro()

add_kernel_variant(scalar)
add_library(kernels_dispatch OBJECT ${PROJECT_SOURCE_DIR}/src/kernels/dispatch.c)
set(kernel_objects kernels_dispatch kernels_scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set(vnni_flags -DINGOT_USE_AVX512 -DINGOT_USE_VNNI ${avx512_flags} -mavx512vnni)
  add_x86_variant(avx2 avx2 -DINGOT_USE_AVX2 ${avx2_flags})
  add_x86_variant(avxvnni avxvnni -DINGOT_USE_AVX2 -DINGOT_USE_VNNI ${avx2_flags} -mavxvnni)
  add_x86_variant(avx512 avx512vl -DINGOT_USE_AVX512 ${avx512_flags})
  add_x86_variant(avx512vnni avx512vnni ${vnni_flags})
  add_x86_variant(amx amx-int8 -DINGOT_USE_AMX ${vnni_flags} -mamx-tile -mamx-int8)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernel_variant(neon -DINGOT_USE_NEON)
  add_kernel_variant(dotprod -DINGOT_USE_NEON -DINGOT_USE_DOTPROD -march=armv8.2-a+dotprod)
  add_kernel_variant(i8mm -DINGOT_USE_NEON -DINGOT_USE_I8MM -march=armv8.2-a+dotprod+i8mm)
  list(APPEND kernel_objects kernels_neon kernels_dotprod kernels_i8mm)
endif()

# The kernels by themselves, for the check that they are freestanding.
add_library(ingot_kernels STATIC)
target_link_libraries(ingot_kernels PRIVATE ${kernel_objects})
