# The CUDA kernels of src/backends/gpu/cuda/catalogue/rows.h. A program writes each one's source to
# cuda/NAME.cu, nvcc compiles that to cuda/NAME.fatbin, and ${cuda_fatbins_source} embeds them all.
# Without nvcc it embeds none, and NVRTC compiles them when they are first needed.

set(folder ${PROJECT_BINARY_DIR}/cuda)
set(catalogue ${PROJECT_SOURCE_DIR}/src/backends/gpu/cuda/catalogue)
set(cuda_fatbins_source ${catalogue}/empty.c)
find_program(NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
if(NOT NVCC OR NOT INGOT_PRECOMPILE_CUDA)
  return()
endif()

# An nvcc that is too old for FP8's instruction, or that refuses the host's compiler, counts as none.
if(NOT DEFINED NVCC_WORKS)
  file(WRITE ${folder}/trial.cpp "static_assert(100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1204);")
  execute_process(COMMAND ${NVCC} -std=c++17 -x cu -ptx trial.cpp WORKING_DIRECTORY ${folder}
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE complaint)
  string(COMPARE EQUAL "${status}" 0 works)
  set(NVCC_WORKS ${works} CACHE BOOL "Whether NVCC can compile the CUDA kernels")
  if(NOT works)
    message(WARNING "The CUDA kernels are left to NVRTC, since ${NVCC} failed:\n${complaint}")
  endif()
endif()
if(NOT NVCC_WORKS)
  return()
endif()

# For each kind of row, PTX:GPU. GPUs that run the same instructions share their PTX.
set(targets_PLAIN 75:75 75:80 75:89 75:90 75:120 75:121)
set(targets_BF16 80:80 80:89 80:90 80:120 80:121)
set(targets_TENSOR 75:75 ${targets_BF16})
set(targets_FP8 89:89 89:120 89:121)
set(targets_HOPPER 90a:90a)
set(targets_WITHOUT_FP8 75:75 80:80)
set(targets_NVFP4 120a:120a 121a:121a)

execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known_gpus)
execute_process(COMMAND ${NVCC} --version OUTPUT_VARIABLE nvcc_version)
set(flags -std=c++17 -Xfatbin=-compress-all -Xptxas=--warn-on-spills
          -diag-suppress=177,186,550) # unused functions, and loops whose count is zero
if(INGOT_WERROR AND nvcc_version MATCHES "release 13\\.0") # whose registers the kernels are fitted to
  list(APPEND flags -Werror=all-warnings -Xptxas=--warning-as-error)
endif()

file(STRINGS ${catalogue}/rows.h rows REGEX "^ *ROW\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalogue}/rows.h)
string(REGEX MATCHALL "ROW\\([a-z0-9_]+, [A-Z0-9_]+" rows "${rows}")
foreach(row ${rows})
  string(REGEX MATCH "\\((.+), (.+)" row ${row})
  set(name ${CMAKE_MATCH_1})
  set(codes "")
  foreach(target ${targets_${CMAKE_MATCH_2}})
    string(REGEX MATCH "(.+):(([0-9]+)a?)" target ${target})
    set(code -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_2})
    if(known_gpus MATCHES "sm_${CMAKE_MATCH_3}")
      list(APPEND codes ${code})
    endif()
  endforeach()
  if(codes)
    add_custom_command(OUTPUT ${folder}/${name}.fatbin DEPENDS ${folder}/${name}.cu
      COMMAND ${NVCC} ${flags} ${codes} -fatbin ${folder}/${name}.cu -o ${folder}/${name}.fatbin
      VERBATIM)
    list(APPEND names ${name})
    list(APPEND written ${folder}/${name}.cu)
    list(APPEND fatbins ${folder}/${name}.fatbin)
  endif()
endforeach()

add_executable(cuda_catalogue ${catalogue}/main.c ${catalogue}/empty.c)
target_link_libraries(cuda_catalogue PRIVATE ingot_objects ${kernel_objects})
set(cuda_fatbins_source ${folder}/fatbins.c)
add_custom_command(OUTPUT ${cuda_fatbins_source} ${written} DEPENDS cuda_catalogue
  COMMAND cuda_catalogue ${folder} ${names} VERBATIM)
set_source_files_properties(${cuda_fatbins_source} PROPERTIES OBJECT_DEPENDS "${fatbins}")
