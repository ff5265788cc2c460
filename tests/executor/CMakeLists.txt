# Other tests build these. Listing them tells clang-tidy and editors how.
file(GLOB programs CONFIGURE_DEPENDS ../subjects/hand_lowered/*.c ../../examples/hand_lowered/*.c)
add_library(executor_programs OBJECT EXCLUDE_FROM_ALL ${programs} ../bench/executor_costs.c
            ../bench/hook_costs.c)
target_link_libraries(executor_programs PRIVATE awaitscope::executor)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

set(variants plain)
add_library(executor_plain INTERFACE)
target_link_libraries(executor_plain INTERFACE awaitscope::executor)

# ThreadSanitizer must see the hooks too, and cannot be combined with AddressSanitizer. Nor
# does it run under an emulator.
if(NOT AWAITSCOPE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND variants races)
  add_library(executor_races STATIC EXCLUDE_FROM_ALL)
  foreach(library awaitscope_hooks awaitscope_executor)
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(executor_races PRIVATE ${sources})
    target_include_directories(executor_races PUBLIC ${folder}/include)
  endforeach()
  # The fences that it ignores are for readers in other processes.
  target_compile_options(executor_races PUBLIC -fsanitize=thread $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
  target_link_options(executor_races PUBLIC -fsanitize=thread)
  set_target_properties(executor_races PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endif()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  cmake_path(GET source STEM stem)
  foreach(variant ${variants})
    string(REPLACE test_ executor_${variant}_ name ${stem})
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    target_include_directories(${name} PRIVATE ../unit ../subjects/hand_lowered)
    target_link_libraries(${name} PRIVATE executor_${variant} PkgConfig::CMOCKA)
    # Older sanitizer runtimes crash under the address randomization of newer kernels.
    add_test(NAME ${name} COMMAND setarch -R ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${name}>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 120)
  endforeach()
endforeach()
