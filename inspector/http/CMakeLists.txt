pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

add_library(awaitscope_http MODULE server.c)
target_link_libraries(awaitscope_http PRIVATE PkgConfig::MICROHTTPD)
set_target_properties(awaitscope_http PROPERTIES OUTPUT_NAME http PREFIX "")
install(TARGETS awaitscope_http LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/awaitscope)

install(FILES awaitscope@.service DESTINATION lib/systemd/system)
install(FILES alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/awaitscope)
