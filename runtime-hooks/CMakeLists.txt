include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)

add_library(awaitscope_hooks STATIC labels.c recorder.c resources.c tables.c tasks.c)
target_compile_options(awaitscope_hooks PRIVATE -fno-plt -fno-semantic-interposition)
# As one object, a copy of the library stands in for another either wholly or not at all.
set_target_properties(awaitscope_hooks PROPERTIES C_VISIBILITY_PRESET default UNITY_BUILD ON)
awaitscope_install_library(hooks TARGET awaitscope_hooks HEADERS include THREADS SHARED
                           DESCRIPTION "Lets a runtime tell awaitscope of its tasks")

add_subdirectory(executor)
