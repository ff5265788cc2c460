# Debian keeps each libclang in a folder of its own. Operator kinds need version 17 or later.
file(GLOB llvm_folders /usr/lib/llvm-1[7-9] /usr/lib/llvm-[2-9][0-9])
find_path(LIBCLANG_INCLUDE_DIRECTORY clang-c/Index.h HINTS ${llvm_folders} PATH_SUFFIXES include
          REQUIRED)
find_library(LIBCLANG_LIBRARY clang HINTS ${llvm_folders} PATH_SUFFIXES lib REQUIRED)
find_library(LIBIBERTY_LIBRARY iberty REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

add_library(awaitscope_lowering_base OBJECT base/files.c base/memory.c)
target_include_directories(awaitscope_lowering_base PUBLIC .)
target_link_libraries(awaitscope_lowering_base PUBLIC ${LIBIBERTY_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS front/*.c passes/*.c back/*.c)
add_executable(awaitscope-lower lower.c ${sources})
target_include_directories(awaitscope-lower SYSTEM PRIVATE ${LIBCLANG_INCLUDE_DIRECTORY})
target_link_libraries(awaitscope-lower PRIVATE awaitscope_lowering_base awaitscope::dwarfgen
                                               awaitscope::executor ${LIBCLANG_LIBRARY})
set_target_properties(awaitscope-lower PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# What the driver links into users' programs must need no sanitizer, whatever this build uses.
set(runtime "")
foreach(library executor hooks)
  set(target awaitscope_${library})
  if(AWAITSCOPE_SANITIZE)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    set(target awaitscope_${library}_unsanitized)
    add_library(${target} STATIC ${sources})
    target_include_directories(${target} PRIVATE
                               $<TARGET_PROPERTY:awaitscope_executor,INCLUDE_DIRECTORIES>)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET default UNITY_BUILD ON
                                               UNITY_BUILD_BATCH_SIZE 0)
  endif()
  list(APPEND runtime ${target})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS driver/*.c)
add_executable(awaitscope-cc ${sources})
target_link_libraries(awaitscope-cc PRIVATE awaitscope_lowering_base PkgConfig::LIBDW)
add_dependencies(awaitscope-cc awaitscope-lower ${runtime})
set_target_properties(awaitscope-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The driver finds its files relative to itself; see driver/installation.c.
function(quote_relative result base)
  set(quoted "")
  foreach(path IN LISTS ARGN)
    list(APPEND quoted "\"$<PATH:RELATIVE_PATH,${path},${base}>\"")
  endforeach()
  list(JOIN quoted "," quoted)
  set(${result} ${quoted} PARENT_SCOPE)
endfunction()

list(TRANSFORM runtime REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE runtime_files)
quote_relative(lowerer ${PROJECT_BINARY_DIR} $<TARGET_FILE:awaitscope-lower>)
quote_relative(headers ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/include
               ${PROJECT_SOURCE_DIR}/runtime-hooks/executor/include
               ${PROJECT_SOURCE_DIR}/runtime-hooks/include)
quote_relative(libraries ${PROJECT_BINARY_DIR} ${runtime_files})
target_compile_definitions(awaitscope-cc PRIVATE "BUILD_LAYOUT=${lowerer},{${headers}},{${libraries}}")

set(base ${CMAKE_INSTALL_FULL_BINDIR})
quote_relative(lowerer ${base} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/awaitscope/awaitscope-lower)
quote_relative(headers ${base} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
quote_relative(libraries ${base} ${CMAKE_INSTALL_FULL_LIBDIR}/libawaitscope-executor.a
               ${CMAKE_INSTALL_FULL_LIBDIR}/libawaitscope-hooks.a)
target_compile_definitions(awaitscope-cc PRIVATE
                           "INSTALLED_LAYOUT=${lowerer},{${headers}},{${libraries}}")

install(TARGETS awaitscope-cc)
install(TARGETS awaitscope-lower DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/awaitscope)
install(DIRECTORY include/ TYPE INCLUDE)

# Async C is also ordinary C. This is never built: it gives editors and clang-tidy the flags.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/async_c/*.c
     ${PROJECT_SOURCE_DIR}/tests/subjects/async_c/*.c ${PROJECT_SOURCE_DIR}/tests/bench/lowering/*.c)
add_library(awaitscope_async_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(awaitscope_async_sources SYSTEM PRIVATE include)
target_compile_options(awaitscope_async_sources PRIVATE -w -UNDEBUG)
target_link_libraries(awaitscope_async_sources PRIVATE awaitscope::executor)
