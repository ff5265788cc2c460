//! Futures that poll other futures.

use crate::stage::touch;
use futures::stream::{FuturesUnordered, StreamExt};
use futures::FutureExt;
use std::future::{pending, Future};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

async fn left() {
    pending::<()>().await; // @left
}

async fn right() {
    pending::<()>().await; // @right
}

async fn quick() -> Option<u8> {
    None
}

async fn item(number: u32) {
    if number > 0 {
        pending::<()>().await; // @item
    }
}

async fn joins() {
    tokio::join!(left(), quick(), right()); // @joins
}

async fn futures_joins() {
    futures::join!(left(), quick(), right()); // @futures-joins
}

async fn selects() {
    tokio::select! { // @selects
        _ = left() => {}
        Some(_) = quick() => {}
        _ = item(1), if std::process::id() == 0 => {}
        _ = right() => {}
    }
}

async fn selects_twice() {
    tokio::select! {
        _ = quick() => {}
        _ = left() => {}
    }
    tokio::select! { // @selects-twice
        _ = right() => {}
    }
}

async fn selects_disabled_sleep() {
    let nap = tokio::time::sleep(Duration::from_secs(3600));
    tokio::pin!(nap);
    tokio::select! { // @selects-disabled
        _ = &mut nap, if std::process::id() == 0 => {}
        _ = left() => {}
    }
}

async fn selects_by_reference() {
    let pinned = left();
    tokio::pin!(pinned);
    tokio::select! { // @selects-by-reference
        _ = &mut pinned => {}
        _ = right() => {}
    }
}

async fn futures_selects() {
    futures::select! { // @futures-selects
        _ = left().fuse() => {}
        _ = right().fuse() => {}
    }
}

async fn times_out() {
    let _ = tokio::time::timeout(Duration::from_secs(3600), left()).await; // @times-out
}

async fn joins_few() {
    futures::future::join_all((0..4).map(item)).await; // @joins-few
}

async fn joins_many() {
    futures::future::join_all((0..50).map(item)).await; // @joins-many
}

async fn unordered() {
    let mut set: FuturesUnordered<_> = (0..6).map(item).collect();
    while set.next().await.is_some() {} // @unordered
}

async fn buffered() {
    let mut stream = futures::stream::iter(1..100).map(item).buffered(3);
    while stream.next().await.is_some() {} // @buffered
}

async fn concurrent() {
    futures::stream::iter(1..100).for_each_concurrent(2, item).await; // @concurrent
}

async fn join_set() {
    let mut set = tokio::task::JoinSet::new();
    set.spawn(right());
    set.spawn(right());
    set.join_next().await; // @join-set
}

struct Counted<F> {
    polls: u64,
    inner: Pin<Box<F>>,
}

impl<F: Future> Future for Counted<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        self.polls += 1;
        self.inner.as_mut().poll(context)
    }
}

fn counted<F>(inner: F) -> Counted<F> {
    Counted { polls: 0, inner: Box::pin(inner) }
}

async fn wrapped() {
    counted(left().map(|()| 1).boxed()).await; // @wrapped
}

async fn abandons() {
    let mut started = Box::pin(left());
    let _ = futures::poll!(&mut started);
    right().await; // @abandons
    started.await;
}

async fn moves_future() {
    let boxed = Box::pin(left());
    let moved = counted(boxed);
    moved.await; // @moves-future
}

async fn drops_future() {
    let mut started = Box::pin(left());
    let _ = futures::poll!(&mut started);
    touch(&started);
    drop(started);
    right().await; // @drops-future
}

pub fn start() {
    tokio::spawn(joins());
    tokio::spawn(futures_joins());
    tokio::spawn(selects());
    tokio::spawn(selects_twice());
    tokio::spawn(selects_disabled_sleep());
    tokio::spawn(selects_by_reference());
    tokio::spawn(futures_selects());
    tokio::spawn(times_out());
    tokio::spawn(joins_few());
    tokio::spawn(joins_many());
    tokio::spawn(unordered());
    tokio::spawn(buffered());
    tokio::spawn(concurrent());
    tokio::spawn(join_set());
    tokio::spawn(wrapped());
    tokio::spawn(counted(right()));
    tokio::spawn(abandons());
    tokio::spawn(moves_future());
    tokio::spawn(drops_future());
}
