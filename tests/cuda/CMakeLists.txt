# Stands in for both of CUDA's libraries. Sanitizers cannot follow its threads' stacks.
add_library(cuda_emulator MODULE barriers.c block.c compiler.c copies.c driver.c instructions.c
            memory.c tensor_cores.c)
target_include_directories(cuda_emulator SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_compile_options(cuda_emulator PRIVATE -O2 -fno-sanitize=all -fvisibility=default)
target_compile_definitions(cuda_emulator PRIVATE EMULATOR_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
                           EMULATOR_CACHE="${PROJECT_SOURCE_DIR}/.cache/cuda_emulator")
target_link_libraries(cuda_emulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
