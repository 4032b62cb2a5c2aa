file(GLOB sources CONFIGURE_DEPENDS *.c targets/*.c)
list(FILTER sources EXCLUDE REGEX "/(libfuzzer|replay)\\.c$")
add_library(fuzz_targets OBJECT ${sources})
target_include_directories(fuzz_targets PUBLIC ..)
target_compile_definitions(fuzz_targets PRIVATE INGOT_FUZZ_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
                                                INGOT_TEST_NPUD="$<TARGET_FILE:ingot-npud>")
target_link_libraries(fuzz_targets PUBLIC ingot_programs ingot_device)
target_link_options(fuzz_targets PUBLIC
                    LINKER:--wrap=calloc,--wrap=realloc,--wrap=mmap,--wrap=munmap,--wrap=madvise)
add_dependencies(fuzz_targets ingot-npud)

add_executable(fuzz_replay replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

file(GLOB folders CONFIGURE_DEPENDS inputs/*)
foreach(folder ${folders})
  get_filename_component(target ${folder} NAME)
  file(GLOB inputs CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME replay_${target} COMMAND fuzz_replay ${target} ${inputs})
endforeach()

if(INGOT_INSTRUMENT STREQUAL fuzzer)
  add_executable(fuzzer libfuzzer.c)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=ingot_npu_emit_stage)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
else()
  add_library(fuzzer OBJECT libfuzzer.c) # only compiled, for the warnings and the linter
  target_include_directories(fuzzer PRIVATE ..)
endif()
