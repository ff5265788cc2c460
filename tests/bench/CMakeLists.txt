add_executable(bulk_copy bulk_copy.c)

add_executable(api_calls api_calls.c)
target_link_libraries(api_calls PRIVATE awaitscope::engine)
