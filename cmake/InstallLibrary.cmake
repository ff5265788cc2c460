include_guard(GLOBAL)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Installs a static library as the relocatable package awaitscope-NAME, for CMake and pkg-config.
# It becomes libawaitscope-NAME.a, and the target awaitscope::NAME here and in the package.
#
#   awaitscope_install_library(NAME
#     TARGET target
#     DESCRIPTION text
#     HEADERS folder        holds awaitscope/*.h; it is added to the public include path
#     [REQUIRES name...]    other packages of this project, such as hooks; they are linked
#     [MODULES module...]   pkg-config modules; they are linked
#     [LIBRARIES file...]   paths of libraries that have no module; they are linked
#     [THREADS]             links the threads library
#     [SHARED])             also builds libawaitscope-NAME.so.MAJOR, as awaitscope::NAME-shared
function(awaitscope_install_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "THREADS;SHARED" "TARGET;DESCRIPTION;HEADERS"
                        "REQUIRES;MODULES;LIBRARIES")
  set(PACKAGE awaitscope-${name})
  cmake_path(ABSOLUTE_PATH ARG_HEADERS)

  set(public_libraries "")
  set(private_libraries ${ARG_LIBRARIES})
  set(FIND_DEPENDENCIES "")
  set(PC_REQUIRES ${ARG_MODULES})
  set(PC_FLAGS "")
  foreach(required IN LISTS ARG_REQUIRES)
    list(APPEND public_libraries awaitscope::${required})
    list(APPEND PC_REQUIRES awaitscope-${required})
    string(APPEND FIND_DEPENDENCIES
           "find_dependency(awaitscope-${required} HINTS \"\${CMAKE_CURRENT_LIST_DIR}/..\")\n")
  endforeach()
  if(ARG_MODULES)
    string(TOUPPER "AWAITSCOPE_${name}_MODULES" prefix)
    list(JOIN ARG_MODULES " " modules)
    pkg_check_modules(${prefix} REQUIRED IMPORTED_TARGET GLOBAL ${ARG_MODULES})
    list(APPEND private_libraries PkgConfig::${prefix})
    string(APPEND FIND_DEPENDENCIES "find_dependency(PkgConfig)\n"
           "pkg_check_modules(${prefix} REQUIRED QUIET IMPORTED_TARGET ${modules})\n")
  endif()
  if(ARG_THREADS)
    find_package(Threads REQUIRED)
    list(APPEND public_libraries Threads::Threads)
    string(APPEND FIND_DEPENDENCIES "find_dependency(Threads)\n")
    set(PC_FLAGS " -pthread")
  endif()

  set(targets ${ARG_TARGET})
  set_target_properties(${ARG_TARGET} PROPERTIES EXPORT_NAME ${name})
  add_library(awaitscope::${name} ALIAS ${ARG_TARGET})
  if(ARG_SHARED)
    set(shared ${ARG_TARGET}_shared)
    add_library(${shared} SHARED $<TARGET_OBJECTS:${ARG_TARGET}>)
    set_target_properties(${shared} PROPERTIES EXPORT_NAME ${name}-shared LINKER_LANGUAGE C
                          VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shared)
    add_library(awaitscope::${name}-shared ALIAS ${shared})
    list(APPEND targets ${shared})
  endif()
  foreach(target IN LISTS targets)
    # Only the compiler that wrote LTO bytecode can link it.
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${PACKAGE}
                                               INTERPROCEDURAL_OPTIMIZATION OFF)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${ARG_HEADERS}>)
    target_link_libraries(${target} PUBLIC ${public_libraries} PRIVATE ${private_libraries})
  endforeach()

  # With no .so link, -l takes the archive, and a program runs wherever the package is installed.
  install(TARGETS ${targets} EXPORT ${PACKAGE} LIBRARY NAMELINK_SKIP
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  list(TRANSFORM ARG_LIBRARIES PREPEND " ")
  list(JOIN ARG_LIBRARIES "" PC_LIBRARIES)
  list(JOIN PC_REQUIRES ", " PC_REQUIRES)
  awaitscope_install_package(${PACKAGE} ${ARG_HEADERS} ${ARG_DESCRIPTION})
endfunction()

# Installs the headers of the export set PACKAGE, and its files for CMake and pkg-config. The caller
# may set FIND_DEPENDENCIES, PC_REQUIRES, PC_LIBRARIES and PC_FLAGS for them.
function(awaitscope_install_package PACKAGE headers DESCRIPTION)
  install(DIRECTORY ${headers}/ TYPE INCLUDE FILES_MATCHING PATTERN *.h)

  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/${PACKAGE})
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/package/${PACKAGE})
  install(EXPORT ${PACKAGE} NAMESPACE awaitscope:: FILE ${PACKAGE}-targets.cmake
          DESTINATION ${package_folder})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/package-config.cmake.in
                 ${generated}-config.cmake @ONLY)
  write_basic_package_version_file(${generated}-config-version.cmake
                                   COMPATIBILITY SameMinorVersion)
  install(FILES ${generated}-config.cmake ${generated}-config-version.cmake
          DESTINATION ${package_folder})

  file(RELATIVE_PATH PC_INCLUDE_FOLDER ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/package.pc.in ${generated}.pc @ONLY)
  install(FILES ${generated}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
