cmake_minimum_required(VERSION 3.20)
project(ingot VERSION 0.1.0 LANGUAGES C)

option(INGOT_BUILD_TESTS "Build the C tests and the kernel harness" OFF)
option(INGOT_KERNELS_ONLY "Build only the kernels and their harness, which need no libraries" OFF)
option(INGOT_RUNNER_ONLY "Build only the low-power runner, which needs no C library" OFF)
option(INGOT_PRECOMPILE_CUDA "Compile the usual CUDA kernels now, if there is nvcc" ON)
option(INGOT_WERROR "Treat warnings as errors" OFF)
set(INGOT_INSTRUMENT "" CACHE STRING "For tests: address, thread, fuzzer or coverage")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g") # assertions guard our own bugs and stay on
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction is off so that the source alone decides where a result is rounded.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    -ffp-contract=off -fno-math-errno)
add_compile_definitions(_GNU_SOURCE)
if(INGOT_WERROR)
  add_compile_options(-Werror)
endif()
if(INGOT_INSTRUMENT)
  include(cmake/instrument.cmake)
endif()
include_directories(include src)

if(INGOT_RUNNER_ONLY)
  include(cmake/runner.cmake)
  return()
endif()

include(cmake/kernels.cmake)
if(INGOT_KERNELS_ONLY)
  enable_testing()
  add_subdirectory(tests/kernels)
  return()
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARY_DEPS REQUIRED IMPORTED_TARGET yajl libpcre2-8 libutf8proc libelf libsodium)
pkg_check_modules(DEVICE_DEPS REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(PROGRAM_DEPS REQUIRED IMPORTED_TARGET libcurl libedit libmicrohttpd nettle spng libturbojpeg)
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8) # its header alone; nothing is linked
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED) # the library is loaded at run time
find_library(NANOPB protobuf-nanopb REQUIRED) # it has no pkg-config file
find_path(NANOPB_INCLUDE_DIR pb_decode.h PATH_SUFFIXES nanopb REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|kernels|npud|server|backends/gpu/cuda/catalogue)/")
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS src/backends/gpu/kernels/*.c[lu])
set(codebooks ${PROJECT_SOURCE_DIR}/src/dtype/blocks/codebook_entries.inc)
add_custom_command(OUTPUT gpu_files.c DEPENDS ${gpu_sources} ${codebooks} cmake/embed.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/backends/gpu/kernels
          -DSHARED=${codebooks} -DOUTPUT=gpu_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
include(cmake/kernel_library.cmake)
add_library(ingot_objects OBJECT ${library_sources} gpu_files.c ${kernel_library_source})
target_include_directories(ingot_objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS} ${NANOPB_INCLUDE_DIR}
                                                        ${OPENCL_INCLUDE_DIR})
target_link_libraries(ingot_objects PUBLIC PkgConfig::LIBRARY_DEPS ${NANOPB} Threads::Threads
                                           ${CMAKE_DL_LIBS} m)
include(cmake/cuda_kernels.cmake)
add_library(cuda_fatbins OBJECT ${cuda_fatbins_source})

# The programs and the tests use internal functions, and so this library, which is not installed.
add_library(ingot STATIC)
set_target_properties(ingot PROPERTIES OUTPUT_NAME ingot_internal)
target_link_libraries(ingot PRIVATE cuda_fatbins ${kernel_objects} PUBLIC ingot_objects)

# The installed one is a single object, whose internal names cannot clash with a program's.
add_custom_command(OUTPUT libingot.a DEPENDS ingot
  COMMAND ${CMAKE_LINKER} -r -o ingot.o --whole-archive $<TARGET_FILE:ingot>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ingot.o
  COMMAND ${CMAKE_COMMAND} -E rm -f libingot.a
  COMMAND ${CMAKE_AR} qcs libingot.a ingot.o)
add_custom_target(ingot_static ALL DEPENDS libingot.a)

set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(ingot_shared SHARED)
target_link_libraries(ingot_shared PRIVATE cuda_fatbins ${kernel_objects} ingot_objects)
target_link_options(ingot_shared PRIVATE "-Wl,--version-script=${exports}" LINKER:-z,defs)
set_target_properties(ingot_shared PROPERTIES OUTPUT_NAME ingot LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# Each program is a library and a main(), so that the fuzzers can call into it.
file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS src/cli/*.c src/server/*.c)
list(FILTER program_sources EXCLUDE REGEX "/main\\.c$")
set(page ${PROJECT_SOURCE_DIR}/src/server/page)
set_source_files_properties(src/server/routes.c PROPERTIES
  COMPILE_DEFINITIONS INGOT_PAGE_FOLDER="${page}"
  OBJECT_DEPENDS "${page}/index.html;${page}/chat.js;${page}/chat.css")
add_library(ingot_programs STATIC ${program_sources})
target_link_libraries(ingot_programs PUBLIC ingot PkgConfig::PROGRAM_DEPS)
add_executable(ingot-cli src/cli/main.c)
set_target_properties(ingot-cli PROPERTIES OUTPUT_NAME ingot)
target_link_libraries(ingot-cli PRIVATE ingot_programs)

file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS src/npud/*.c)
list(FILTER device_sources EXCLUDE REGEX "/main\\.c$")
add_library(ingot_device STATIC ${device_sources})
target_link_libraries(ingot_device PUBLIC ingot PkgConfig::DEVICE_DEPS)
add_executable(ingot-npud src/npud/main.c)
target_link_libraries(ingot-npud PRIVATE ingot_device)

file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ingot)
endforeach()

include(cmake/install.cmake)

if(INGOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
