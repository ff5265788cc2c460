# These stand apart from tests/unit, whose programs link libdw: its symbols clash with libdwarf's.
add_executable(describe_coroutines ../bench/describe_coroutines.c)
target_link_libraries(describe_coroutines PRIVATE awaitscope::dwarfgen)

add_executable(fetch_example ${PROJECT_SOURCE_DIR}/examples/dwarfgen/fetch.c)
add_executable(describe_example ${PROJECT_SOURCE_DIR}/examples/dwarfgen/describe.c)
target_link_libraries(describe_example PRIVATE awaitscope::dwarfgen)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw jansson)
add_executable(print_entries print_entries.c)
target_link_libraries(print_entries PRIVATE PkgConfig::LIBDW)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()
add_executable(test_dwarfgen test_dwarfgen.c)
target_include_directories(test_dwarfgen PRIVATE ../unit)
target_link_libraries(test_dwarfgen PRIVATE awaitscope::dwarfgen PkgConfig::CMOCKA)
# The test makes these fail, where dwarfgen itself calls them.
foreach(function malloc calloc realloc reallocarray tsearch)
  target_link_options(test_dwarfgen PRIVATE LINKER:--wrap=${function})
endforeach()
set_target_properties(test_dwarfgen PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
add_test(NAME test_dwarfgen COMMAND test_dwarfgen)
