//! The places where a future can run, and the states that a task can be in.

use crate::session::park;
use crate::stage::{block_thread, keep, settle, touch};
use std::thread;
use tokio::runtime::{Builder, Runtime};

pub fn multi_thread(workers: usize) -> Runtime {
    Builder::new_multi_thread().worker_threads(workers).enable_all().build().unwrap()
}

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

async fn on_second_runtime() {
    park().await; // @on-second-runtime
}

async fn on_current_thread() {
    park().await; // @on-current-thread
}

async fn on_local_set(local: std::rc::Rc<u8>) {
    park().await; // @on-local-set
    touch(&local);
}

async fn main_of_multi_thread(name: String) {
    tokio::task::yield_now().await;
    park().await; // @main-of-multi-thread
    touch(&name);
}

async fn main_of_current_thread() {
    tokio::spawn(on_current_thread());
    park().await; // @main-of-current-thread
}

async fn main_of_local_set() {
    tokio::task::spawn_local(on_local_set(1.into()));
    park().await; // @main-of-local-set
}

#[repr(align(64))]
struct Aligned<const N: usize>([u8; N]);

async fn main_among_stale_bytes() {
    let own = Aligned([0]);
    touch(&own);
    std::future::pending::<()>().await; // @main-among-stale-bytes
    touch(&own);
}

/// Two bytes read as the future's state, and the code uses them as it would that.
#[inline(never)]
pub fn block_among_stale_bytes() {
    let mut stale = Aligned([0; 1024]);
    unsafe {
        std::ptr::write_volatile(&mut stale.0[557], 3);
        std::ptr::write_volatile(&mut stale.0[558], 3);
    }
    touch(&stale);
    multi_thread(1).block_on(main_among_stale_bytes());
    touch(&stale);
}

async fn never_polled() { // @never-polled
    park().await;
}

pub fn start() {
    keep(multi_thread(1)).spawn(on_second_runtime());
    keep(current_thread()).spawn(never_polled());
    thread::spawn(|| multi_thread(1).block_on(main_of_multi_thread("main".into())));
    thread::spawn(|| current_thread().block_on(main_of_current_thread()));
    thread::spawn(|| tokio::task::LocalSet::new().block_on(&current_thread(), main_of_local_set()));
}

#[inline(never)]
fn compress() {
    block_thread(); // @compress
    touch(&0);
}

async fn blocks_worker() {
    tokio::task::yield_now().await;
    compress(); // @blocks-worker
    park().await;
}

async fn calls_blocker() {
    blocks_worker().await; // @calls-blocker
}

async fn blocks_main() {
    calls_blocker().await; // @blocks-main
}

async fn offloads() {
    let job = tokio::task::spawn_blocking(|| {
        compress(); // @offloaded
        touch(&1);
    });
    let _ = job.await; // @offloads
}

pub fn start_running() {
    tokio::spawn(offloads());
    keep(multi_thread(1)).spawn(calls_blocker());
    thread::spawn(|| current_thread().block_on(blocks_main()));
}

async fn survivor() {
    park().await; // @survivor
}

async fn ends(number: usize) {
    tokio::task::yield_now().await;
    touch(&number);
}

/// Leaves one live task among finished, aborted and freed ones, and those of a runtime that is gone.
pub fn start_ended() {
    let finished: Vec<_> = (0..200).map(|number| tokio::spawn(ends(number))).collect();
    let aborted: Vec<_> = (0..200).map(|_| tokio::spawn(survivor())).collect();
    let blocking: Vec<_> = (0..20).map(|_| tokio::task::spawn_blocking(|| touch(&0))).collect();
    let gone = multi_thread(1);
    let orphans: Vec<_> = (0..200).map(|_| gone.spawn(survivor())).collect();
    tokio::spawn(survivor());
    settle();
    aborted.iter().for_each(|task| task.abort());
    gone.shutdown_background();
    settle();
    for mut handles in [finished, aborted, blocking, orphans] {
        handles.truncate(5);
        keep(handles);
    }
}
