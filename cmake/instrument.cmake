# The builds that tests watch the code through. docs/testing.md has their targets.

if(INGOT_INSTRUMENT STREQUAL address)
  set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(INGOT_INSTRUMENT STREQUAL fuzzer) # needs clang
  # tests/fuzz/fuzz.c decides which of the last kind's reports are findings.
  set(flags -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
            -fsanitize-recover=pointer-overflow)
elseif(INGOT_INSTRUMENT STREQUAL thread)
  set(flags -fsanitize=thread)
elseif(INGOT_INSTRUMENT STREQUAL coverage) # needs clang
  # The counters lie in a mapped file, so a process that is sandboxed or killed still counts.
  set(flags -fprofile-instr-generate -fcoverage-mapping "SHELL:-mllvm -runtime-counter-relocation")
else()
  message(FATAL_ERROR "INGOT_INSTRUMENT: expected address, thread, fuzzer or coverage")
endif()

# Line numbers are enough for the reports, and full debug data makes the kernels slow to build.
add_compile_options(-O1 -g1 ${flags})
add_link_options(${flags})
add_compile_definitions(INGOT_INSTRUMENTED INGOT_ROLLED_LOOPS)

# For code that must stand alone.
set(uninstrumented -fno-sanitize=all)
if(INGOT_INSTRUMENT STREQUAL coverage)
  list(APPEND uninstrumented -fno-profile-instr-generate -fno-coverage-mapping)
endif()
