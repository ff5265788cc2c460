pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

# A module, so that no other command needs ncurses or pays for loading it.
add_library(awaitscope_terminal MODULE terminal.c)
target_link_libraries(awaitscope_terminal PRIVATE awaitscope_api PkgConfig::NCURSES)
set_target_properties(awaitscope_terminal PROPERTIES OUTPUT_NAME terminal PREFIX "")
install(TARGETS awaitscope_terminal LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/awaitscope)

target_sources(awaitscope PRIVATE feed.c session.c top_command.c)
target_include_directories(awaitscope PRIVATE ..)
add_dependencies(awaitscope awaitscope_terminal)
