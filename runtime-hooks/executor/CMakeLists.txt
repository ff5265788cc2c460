add_library(awaitscope_executor STATIC
  branches.c calls.c channel.c descriptors.c event.c executor.c failure.c idle.c io.c job.c join.c
  latch.c locks.c lowered.c pools.c timers.c worker.c)
target_compile_options(awaitscope_executor PRIVATE -fno-plt -fno-semantic-interposition)
# As one object, a copy of the library stands in for another either wholly or not at all.
set_target_properties(awaitscope_executor PROPERTIES C_VISIBILITY_PRESET default UNITY_BUILD ON
                                                     UNITY_BUILD_BATCH_SIZE 0)
awaitscope_install_library(executor TARGET awaitscope_executor HEADERS include REQUIRES hooks
                           THREADS DESCRIPTION "An executor for lowered C")

add_subdirectory(${PROJECT_SOURCE_DIR}/tests/executor ${PROJECT_BINARY_DIR}/tests/executor)
