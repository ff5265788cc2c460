# The program and the gdb extension each link these to their own kind of engine.
file(GLOB sources CONFIGURE_DEPENDS commands/*.c)
add_library(awaitscope_commands OBJECT ${sources})
target_include_directories(awaitscope_commands PUBLIC commands)
target_link_libraries(awaitscope_commands PUBLIC awaitscope_api)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(awaitscope ${sources})
target_link_libraries(awaitscope PRIVATE awaitscope_commands awaitscope_engine)
file(RELATIVE_PATH installed_extension ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/awaitscope)
target_compile_definitions(
  awaitscope PRIVATE AWAITSCOPE_VERSION="${PROJECT_VERSION}"
                     INSTALLED_EXTENSION="${installed_extension}")
set_target_properties(awaitscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS awaitscope)
add_subdirectory(tui)

add_subdirectory(http)
add_dependencies(awaitscope awaitscope_http)
if(TARGET awaitscope_probes)
  add_dependencies(awaitscope awaitscope_probes)
endif()
