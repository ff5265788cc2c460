cmake_minimum_required(VERSION 3.25)
project(totals C)
find_package(awaitscope-executor REQUIRED)
find_program(DWARFGEN awaitscope-dwarfgen REQUIRED)

set(description ${PROJECT_SOURCE_DIR}/totals.frames.yaml)
add_custom_command(OUTPUT totals.frames.o DEPENDS ${description}
                   COMMAND ${DWARFGEN} ${description} -o totals.frames.o)
add_executable(totals totals.c totals.frames.o)
target_link_libraries(totals PRIVATE awaitscope::executor)
