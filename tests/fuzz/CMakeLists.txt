# Each fuzz_NAME.c is a libFuzzer target.
# It links the engine, unless a NAME.cmake sets up `${target}`.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${sources})
  cmake_path(GET source STEM target)
  # Other builds leave them out, but still give the linter their compile commands.
  add_executable(${target} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/engine)
  target_compile_options(${target} PRIVATE -Wno-missing-prototypes)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  string(REPLACE fuzz_ "" name ${target})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
    include(${name}.cmake)
  else()
    target_link_libraries(${target} PRIVATE awaitscope_engine)
  endif()
  add_dependencies(fuzzers ${target})
endforeach()
