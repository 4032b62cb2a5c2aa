# The low-power runner by itself, with the plain C kernels that it calls: libingot_runner.a.

set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
file(GLOB runner_sources CONFIGURE_DEPENDS src/backends/lowpower/runner/*.c src/kernels/fixed/*.c)
add_library(ingot_runner STATIC ${runner_sources} src/kernels/elements/moves.c
                                src/kernels/product/block_codes.c src/kernels/product/windows.c)
target_compile_options(ingot_runner PUBLIC -ffreestanding -fno-tree-loop-distribute-patterns
                       PRIVATE -DINGOT_VARIANT=scalar -ffunction-sections -fdata-sections)
install(TARGETS ingot_runner ARCHIVE DESTINATION lib)
install(FILES include/ingot/core.h include/ingot/runner.h DESTINATION include/ingot)

if(INGOT_BUILD_TESTS)
  set(script ${PROJECT_SOURCE_DIR}/tests/firmware/mps2.ld)
  add_executable(firmware tests/firmware/board.c tests/firmware/main.c src/kernels/builtins.c)
  set_target_properties(firmware PROPERTIES LINK_DEPENDS ${script})
  target_link_options(firmware PRIVATE -nostdlib -T ${script} LINKER:--gc-sections)
  target_link_libraries(firmware PRIVATE ingot_runner gcc)
endif()
