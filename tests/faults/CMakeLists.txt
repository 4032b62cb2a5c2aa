# The program, with each function that faults.c has a wrapper for sent through that.
file(STRINGS faults.c rows REGEX "^FAILING\\(|^[a-z].*__wrap_[a-z_]+\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
string(REGEX MATCHALL "(FAILING\\(|__wrap_)[a-z_]+" names "${rows}")
list(TRANSFORM names REPLACE "FAILING\\(|__wrap_" "LINKER:--wrap=")
list(REMOVE_DUPLICATES names)

add_executable(ingot_faulty faults.c ${PROJECT_SOURCE_DIR}/src/cli/main.c)
target_link_libraries(ingot_faulty PRIVATE ingot_programs)
target_link_options(ingot_faulty PRIVATE ${names})
