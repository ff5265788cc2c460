include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)

find_package(Threads REQUIRED)
pkg_check_modules(ENGINE_LIBRARIES REQUIRED IMPORTED_TARGET libdw libelf capstone jansson
                  yaml-0.1 zlib libzstd)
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

add_library(awaitscope_api INTERFACE)
target_include_directories(awaitscope_api INTERFACE include ../runtime-hooks/include)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(awaitscope_engine STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/built_in_profiles.c)
target_include_directories(awaitscope_engine PRIVATE . ../dwarfgen/tool/include)
target_link_libraries(awaitscope_engine PUBLIC awaitscope_api)
target_link_libraries(awaitscope_engine PRIVATE PkgConfig::ENGINE_LIBRARIES ${IBERTY_LIBRARY}
                                                ${UNISTRING_LIBRARY} Threads::Threads)
# The version script decides what the shared library exports.
set_target_properties(awaitscope_engine PROPERTIES C_VISIBILITY_PRESET default)
target_compile_options(awaitscope_engine PRIVATE -fno-semantic-interposition)

# The same objects, for gdb and other programs. gdb has a libiberty of its own, which ours must not
# meet.
add_library(awaitscope_shared SHARED $<TARGET_OBJECTS:awaitscope_engine>)
add_library(awaitscope::engine ALIAS awaitscope_shared)
target_link_libraries(awaitscope_shared PUBLIC $<BUILD_INTERFACE:awaitscope_api>
                      PRIVATE $<BUILD_INTERFACE:awaitscope_engine>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(awaitscope_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(awaitscope_shared PROPERTIES OUTPUT_NAME awaitscope EXPORT_NAME engine
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gdb)
install(TARGETS awaitscope_shared EXPORT awaitscope INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
awaitscope_install_package(awaitscope include "Reads the tasks of async programs")
