find_package(Threads REQUIRED)
pkg_check_modules(ENGINE_LIBRARIES REQUIRED IMPORTED_TARGET libdw libelf capstone libcyaml jansson)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

# The built-in profiles are compiled in, so that the program needs no data files.
set(BUILT_IN_PROFILES "")
foreach(name system coroutine_libraries asio)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles/${name}.yaml)
  file(READ profiles/${name}.yaml bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND BUILT_IN_PROFILES "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
configure_file(profiles/built_in.c.in built_in_profiles.c @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(awaitscope_engine STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/built_in_profiles.c)
target_include_directories(awaitscope_engine PUBLIC include ../runtime-hooks/include PRIVATE .)
target_link_libraries(awaitscope_engine PRIVATE PkgConfig::ENGINE_LIBRARIES ${IBERTY_LIBRARY}
                                                ${UNISTRING_LIBRARY} Threads::Threads)
