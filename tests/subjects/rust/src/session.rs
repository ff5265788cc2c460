//! The kinds of async function, and how each is named.

use crate::stage::{keep, touch};
use std::future::{pending, Future};
use std::pin::Pin;
use std::sync::Arc;
use tokio::sync::Notify;

pub async fn park() {
    pending::<()>().await; // @park
}

async fn read_request(id: u32) {
    if id % 3 == 0 {
        park().await; // @read-header
    } else {
        park().await; // @read-body
    }
    touch(&id);
}

async fn run(id: u32) {
    tokio::task::yield_now().await;
    read_request(id).await; // @run
}

pub struct Session {
    id: u32,
}

impl Session {
    async fn checkout(&self) {
        park().await; // @checkout
        touch(&self.id);
    }

    async fn serve(self) {
        self.checkout().await; // @serve
    }

    async fn open() {
        park().await; // @open
    }
}

struct Shelf<T>(T);

impl<T> Shelf<T> {
    async fn restock(&self) {
        park().await; // @restock
        touch(&self.0);
    }
}

type Boxed<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

trait Handler: Send + Sync {
    fn handle(&self) -> Boxed<'_>;
}

impl Handler for Session {
    fn handle(&self) -> Boxed<'_> {
        Box::pin(async move {
            self.checkout().await; // @handle
        })
    }
}

async fn dispatch(handler: Box<dyn Handler>) {
    handler.handle().await; // @dispatch
}

fn descend(depth: u32) -> Boxed<'static> {
    Box::pin(async move {
        match depth {
            0 => park().await,             // @descend-last
            _ => descend(depth - 1).await, // @descend
        }
    })
}

async fn nested_blocks() {
    let inner = async {
        park().await; // @inner-block
    };
    inner.await; // @outer-block
}

async fn chained() {
    Session { id: 9 }
        .serve()
        .await; // @chained
}

macro_rules! retry {
    ($call:ident) => {
        $call().await
    };
}

async fn through_macro() {
    retry!(park); // @through-macro
}

pub fn start() {
    for id in 0..9 {
        tokio::spawn(run(id));
    }
    tokio::spawn(Session { id: 1 }.serve());
    tokio::spawn(Session::open());
    tokio::spawn(keep(Shelf(1u8)).restock());
    tokio::spawn(dispatch(Box::new(Session { id: 2 })));
    tokio::spawn(descend(3));
    tokio::spawn(nested_blocks());
    tokio::spawn(chained());
    tokio::spawn(through_macro());
    let closure = |id: u32| async move {
        read_request(id).await; // @closure
    };
    tokio::spawn(closure(0));
}

async fn hold<T>(value: T) {
    park().await; // @hold
    touch(&value);
}

/// With one codegen unit, these two share their code.
pub fn start_merged() {
    tokio::spawn(hold(1u64));
    tokio::spawn(hold(-1i64));
}

async fn wait_for_stock(gate: &Notify) {
    gate.notified().await; // @crowd-leaf
}

async fn reserve(gate: &Notify) {
    wait_for_stock(gate).await; // @crowd-middle
}

async fn customer(gate: Arc<Notify>, number: usize) {
    reserve(&gate).await; // @crowd-root
    touch(&number);
}

pub fn start_crowd(count: usize) {
    let gate = Arc::new(Notify::new());
    for number in 0..count {
        tokio::spawn(customer(gate.clone(), number));
    }
}
