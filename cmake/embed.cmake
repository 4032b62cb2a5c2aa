# Writes OUTPUT, a C file with the text of each GPU kernel source in FOLDER, and of SHARED, which
# they have in common with the C code.

file(GLOB sources ${FOLDER}/*.cl)
set(rows "")
foreach(source ${sources} ${SHARED})
  get_filename_component(name ${source} NAME_WE)
  file(READ ${source} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"backends/gpu/source.h\"\n\n"
                     "const ingot_gpu_file ingot_gpu_files[] = {\n${rows}    {0},\n};\n")
