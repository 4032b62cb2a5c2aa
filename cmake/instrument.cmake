# The builds that tests watch the code through. docs/testing.md has their targets.

if(INGOT_INSTRUMENT STREQUAL coverage) # needs clang
  # Relocated counters live in the profile's file, so a sandboxed or killed process counts too.
  add_compile_options(-g0 -fprofile-instr-generate -fcoverage-mapping
                      "SHELL:-mllvm -runtime-counter-relocation")
  add_link_options(-fprofile-instr-generate)
  set(uncounted -fno-profile-instr-generate -fno-coverage-mapping)
  # Counters in the kernels would make whole models crawl, so their harness alone counts them.
  if(INGOT_KERNELS_ONLY)
    set(kernel_instrument_flags -O1 -DINGOT_ROLLED_LOOPS)
  else()
    set(kernel_instrument_flags ${uncounted})
  endif()
  return()
endif()

if(INGOT_INSTRUMENT STREQUAL address)
  set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(INGOT_INSTRUMENT STREQUAL fuzzer) # needs clang
  # tests/fuzz/fuzz.c decides which of the last kind's reports are findings.
  set(flags -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
            -fsanitize-recover=pointer-overflow)
elseif(INGOT_INSTRUMENT STREQUAL thread)
  set(flags -fsanitize=thread)
else()
  message(FATAL_ERROR "INGOT_INSTRUMENT: expected address, thread, fuzzer or coverage")
endif()

# Line numbers are enough for the reports, and full debug data makes the kernels slow to build.
add_compile_options(-O1 -g1 ${flags})
add_link_options(${flags})
add_compile_definitions(INGOT_INSTRUMENTED INGOT_ROLLED_LOOPS)
