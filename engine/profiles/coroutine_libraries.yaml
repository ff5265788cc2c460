# Libraries that are often built from a checkout, where their paths do not give them away.
# Their frames link by shape.
version: 1
name: coroutine libraries

library_namespaces: [boost, cppcoro, async_simple, folly, seastar, stdexec, unifex, tokio, tokio_util,
  tokio_stream, futures_util, futures_lite, smol, async_executor, async_io, async_task]
