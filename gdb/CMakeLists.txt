# Once installed the extension is in LIBDIR/awaitscope, and the engine in LIBDIR. In a build both
# are here.
set(destination ${CMAKE_INSTALL_LIBDIR}/awaitscope)

add_library(awaitscope_gdb MODULE command_bridge.c)
target_link_libraries(awaitscope_gdb PRIVATE awaitscope_commands awaitscope_shared)
set_target_properties(awaitscope_gdb PROPERTIES OUTPUT_NAME awaitscope-gdb
                      INSTALL_RPATH $ORIGIN/.. BUILD_RPATH_USE_ORIGIN ON)
install(TARGETS awaitscope_gdb LIBRARY DESTINATION ${destination})

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py awaitscope_gdb/*.py)
foreach(script ${scripts})
  add_custom_command(
    OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${script}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${script}
    DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  list(APPEND copies ${CMAKE_CURRENT_BINARY_DIR}/${script})
  cmake_path(GET script PARENT_PATH folder)
  install(FILES ${script} DESTINATION ${destination}/${folder})
endforeach()
add_custom_target(awaitscope_gdb_scripts ALL DEPENDS ${copies})
add_dependencies(awaitscope_gdb awaitscope_gdb_scripts)
