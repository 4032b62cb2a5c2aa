# The NPU's kernel library. Each family is linked, for each instruction set, from the objects that
# the CPU backend runs, into one position-independent ELF under kernel_library/. So is each program
# of the tile array. The source file ${kernel_library_source} embeds them all.

file(STRINGS src/backends/npu/code/families.h rows REGEX "^ *ROW\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/backends/npu/code/families.h)
string(REGEX MATCHALL "ROW\\([a-z0-9_]+" families "${rows}")
list(TRANSFORM families REPLACE "ROW\\(" "")

file(STRINGS src/kernels/array/args.h rows REGEX "^ *(PROGRAM|FORMAT)\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/kernels/array/args.h)
string(REGEX MATCHALL "(PROGRAM|FORMAT)\\([a-z0-9_]+" programs "${rows}")
list(TRANSFORM programs REPLACE "[A-Z]+\\(" "array_")

# A tile has 16 KiB for its program, so what the programs reach is compiled again, for size.
file(GLOB array_sources CONFIGURE_DEPENDS src/kernels/array/*.c)
foreach(name attention/rope elements/arithmetic elements/codes elements/moves linear/formats/fp4
    linear/formats/k_quants linear/formats/uniform linear/write_out product/block_codes
    product/block_floats product/windows product/writer rows/quantize rows/rms_norm rows/statistics)
  list(APPEND array_sources src/kernels/${name}.c)
endforeach()

if(INGOT_INSTRUMENT AND NOT INGOT_INSTRUMENT STREQUAL coverage)
  # Instrumented code cannot stand alone, and a second build of every variant would take minutes.
  add_kernel_objects(kernels_plain_scalar "${kernel_sources}" scalar -O2 -fno-sanitize=all)
  set(library_objects kernels_plain_scalar)
else()
  set(library_objects ${kernel_objects})
  list(REMOVE_ITEM library_objects kernels_dispatch)
endif()

add_kernel_objects(image_builtins src/kernels/builtins.c scalar -fno-sanitize=all)

set(folder ${PROJECT_BINARY_DIR}/kernel_library)
set(script ${PROJECT_SOURCE_DIR}/cmake/kernel.ld)
file(MAKE_DIRECTORY ${folder})
foreach(objects ${library_objects})
  string(REGEX MATCH "[^_]+$" isa ${objects})
  get_target_property(isa_flags kernels_${isa} ISA_FLAGS)
  add_kernel_objects(programs_${isa} "${array_sources}" ${isa} ${isa_flags} -Os -fno-sanitize=all)
  foreach(family ${families} ${programs})
    if(family IN_LIST programs)
      set(objects programs_${isa})
    endif()
    set(image ${folder}/${family}.${isa}.elf)
    set(inputs "$<TARGET_OBJECTS:${objects}>;$<TARGET_OBJECTS:image_builtins>")
    add_custom_command(OUTPUT ${image} DEPENDS ${objects} image_builtins ${inputs} ${script}
      COMMAND ${CMAKE_C_COMPILER} -nostdlib -static-pie -s -T ${script} -e ingot_${family}_${isa}
              -Wl,--gc-sections,--build-id=none,-z,notext,--fatal-warnings
              "$<FILTER:${inputs},INCLUDE,\\.o$>" -o ${image}
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND images ${image})
    string(APPEND embeddings "INGOT_EMBED_KERNEL(${family}, ${isa}, \"${image}\")\n")
    string(APPEND entries "    INGOT_EMBEDDED_KERNEL(${family}, ${isa}),\n")
  endforeach()
endforeach()

set(kernel_library_source ${PROJECT_BINARY_DIR}/kernel_library.c)
file(CONFIGURE OUTPUT ${kernel_library_source} @ONLY CONTENT
"#include \"backends/npu/code/embedding.h\"

@embeddings@
const ingot_npu_library_file ingot_npu_library_files[] = {
@entries@    {0},
};
")
set_source_files_properties(${kernel_library_source} PROPERTIES OBJECT_DEPENDS "${images}")
