# The NPU's kernel library. Each family is linked, for each instruction set, from the objects that
# the CPU backend runs, into one position-independent ELF under kernel_library/. The source file
# ${kernel_library_source} embeds them all.

file(STRINGS src/backends/npu/code/families.h rows REGEX "^ *ROW\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/backends/npu/code/families.h)
string(REGEX MATCHALL "ROW\\([a-z0-9_]+" families "${rows}")
list(TRANSFORM families REPLACE "ROW\\(" "")

if(INGOT_SANITIZE)
  # Instrumented code cannot stand alone, and a second build of every variant would take minutes.
  add_kernel_objects(kernels_plain_scalar scalar -O2 -fno-sanitize=all)
  set(library_objects kernels_plain_scalar)
else()
  set(library_objects ${kernel_objects})
  list(REMOVE_ITEM library_objects kernels_dispatch)
endif()

set(folder ${PROJECT_BINARY_DIR}/kernel_library)
set(script ${PROJECT_SOURCE_DIR}/cmake/kernel.ld)
file(MAKE_DIRECTORY ${folder})
foreach(objects ${library_objects})
  string(REGEX MATCH "[^_]+$" isa ${objects})
  foreach(family ${families})
    set(image ${folder}/${family}.${isa}.elf)
    add_custom_command(OUTPUT ${image} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> ${script}
      COMMAND ${CMAKE_C_COMPILER} -nostdlib -static-pie -s -T ${script} -e ingot_${family}_${isa}
              -Wl,--gc-sections,--build-id=none,-z,notext,--fatal-warnings
              "$<FILTER:$<TARGET_OBJECTS:${objects}>,INCLUDE,\\.o$>" -o ${image}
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
