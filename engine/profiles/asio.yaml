# Asio, on its own and in Boost.
version: 1
name: asio

library_namespaces: [asio, boost::asio]

promises:
  - types: [asio::detail::awaitable_frame, boost::asio::detail::awaitable_frame]
    parent: caller_
    pool: size-tag

# An operation's initiator is named in the innermost frame's function or awaiter.
waits:
  - reason: timer
    match: ["basic_waitable_timer<", "basic_deadline_timer<"]
  - reason: signal
    match: ["basic_signal_set<"]
  - reason: accept
    match: [initiate_async_accept, initiate_async_move_accept]
  - reason: connect
    match: [initiate_async_connect, initiate_async_range_connect, initiate_async_iterator_connect]
  - reason: name lookup
    match: [initiate_async_resolve]
  - reason: TLS handshake
    match: [initiate_async_handshake, initiate_async_buffered_handshake]
  - reason: channel
    match: ["experimental::basic_channel<", "experimental::basic_concurrent_channel<"]
  - reason: parallel group
    match: [parallel_group]
  - reason: socket read
    match: [initiate_async_receive]
  - reason: socket write
    match: [initiate_async_send]
  - reason: read
    match: [initiate_async_read]
  - reason: write
    match: [initiate_async_write]
  - reason: readiness
    match: [initiate_async_wait]
  - reason: spawned task
    match: [initiate_co_spawn]
  - reason: its executor
    match: [initiate_post, initiate_dispatch, initiate_defer, co_spawn_dispatch, co_spawn_post]
