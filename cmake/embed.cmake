# Writes OUTPUT, a C file with the text of each GPU kernel source under FOLDER, and of SHARED, which
# they have in common with the C code.

file(GLOB sources ${FOLDER}/*.cl ${FOLDER}/cuda/*.cu)
set(rows "")
foreach(source ${sources} ${SHARED})
  get_filename_component(name ${source} NAME_WE)
  set(is_cuda false)
  if(source MATCHES "\\.cu$")
    set(is_cuda true)
  endif()
  file(READ ${source} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "    {\"${name}\", \"${bytes}\", ${is_cuda}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"backends/gpu/source.h\"\n\n"
                     "const ingot_gpu_file ingot_gpu_files[] = {\n${rows}    {0},\n};\n")
