//! Tasks that never rest, beside some that do.

use crate::session::park;
use crate::stage::{settle, touch};
use tokio::task::yield_now;

async fn weigh(grams: u64) {
    yield_now().await; // @weigh
    touch(&grams);
}

async fn wrap(paper: [u8; 40]) {
    yield_now().await; // @wrap
    touch(&paper);
}

async fn pack() {
    loop {
        weigh(3).await; // @pack-weigh
        Box::pin(wrap([4; 40])).await; // @pack-wrap
    }
}

async fn hire() {
    loop {
        let _ = tokio::spawn(weigh(4)).await; // @hire
    }
}

async fn rests() {
    park().await; // @rests
}

pub fn start() {
    for _ in 0..50 {
        tokio::spawn(rests());
    }
    settle();
    for _ in 0..100 {
        tokio::spawn(pack());
    }
    for _ in 0..10 {
        tokio::spawn(hire());
    }
}
