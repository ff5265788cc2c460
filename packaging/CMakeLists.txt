install(FILES awaitscope.bash RENAME awaitscope
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES awaitscope.zsh RENAME _awaitscope
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

# The man pages are made from the programs' own help, so they need programs that run here.
find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING AND NOT AWAITSCOPE_SANITIZE)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/man_pages.cmake)
  add_custom_command(
    OUTPUT man1/awaitscope.1.gz
    COMMAND ${CMAKE_COMMAND} -D HELP2MAN=${HELP2MAN} -D PROGRAMS=${PROJECT_BINARY_DIR}
            -D VERSION=${PROJECT_VERSION} -P ${script}
    DEPENDS ${script} every_page.h2m awaitscope.h2m awaitscope awaitscope-cc awaitscope-dwarfgen)
  add_custom_target(man_pages ALL DEPENDS man1/awaitscope.1.gz)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The awaitscope developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "backtraces for stackless coroutines")
set(CPACK_PACKAGE_DESCRIPTION
    "Shows every task of an async program with the line it awaits at, and why it is\nstuck: live, from a core, or inside gdb.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# libarchive and libdebuginfod are loaded on demand, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libarchive13)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1, gdb, gcc | clang, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
