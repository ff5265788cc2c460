cmake_minimum_required(VERSION 3.16)
project(busiest_awaits LANGUAGES C)

# In awaitscope's own build, the library is at hand.
if(NOT TARGET awaitscope::engine)
  find_package(awaitscope REQUIRED)
endif()
add_executable(busiest_awaits busiest_awaits.c)
target_link_libraries(busiest_awaits PRIVATE awaitscope::engine)
