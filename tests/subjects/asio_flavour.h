// Makes `asio::` name either the standalone library or, with USE_BOOST_ASIO, Boost's.
#pragma once

// Some releases of Asio use std::exchange without including this.
#include <utility>

#ifdef USE_BOOST_ASIO
#include <boost/asio.hpp>
namespace asio = boost::asio;
#define ASIO_VERSION BOOST_ASIO_VERSION
#else
// Asio 1.22 looks for Clang's coroutines only in <experimental/coroutine>.
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#include <asio.hpp>
#endif
