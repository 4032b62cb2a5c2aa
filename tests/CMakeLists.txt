pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_options(test_support PRIVATE ${uncounted}) # its kernels must stand alone
target_compile_definitions(test_support PUBLIC INGOT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                           INGOT_TEST_KERNELS="${PROJECT_SOURCE_DIR}/.cache/kernels"
                           INGOT_TEST_NPUD="$<TARGET_FILE:ingot-npud>"
                           INGOT_TEST_CUDA="$<TARGET_FILE:cuda_emulator>")
add_dependencies(test_support ingot-npud cuda_emulator)
target_link_libraries(test_support PUBLIC ingot PkgConfig::CMOCKA)

# Each unit/**/test_NAME.c is one program.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
# Side by side, these would each compile the same OpenCL kernels, which the first to end keeps.
set_tests_properties(test_conformance_attention test_conformance_block test_conformance_linear
                     test_conformance_rows PROPERTIES RESOURCE_LOCK opencl_kernels)
target_link_options(test_allocations PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mmap)

# Each tools/NAME.c is a driver for the Python tests.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ingot)
endforeach()

add_library(opencl_mock MODULE mocks/opencl.c)
target_link_options(opencl_mock PRIVATE LINKER:--no-as-needed) # the rest is found through it
target_link_libraries(opencl_mock PRIVATE OpenCL ${CMAKE_DL_LIBS})

add_subdirectory(cuda)
target_compile_options(cuda_emulator PRIVATE ${uncounted})
add_subdirectory(kernels)
add_subdirectory(fuzz)
add_subdirectory(faults)
