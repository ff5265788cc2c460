//! Tasks of smol's global executor and of a local one.

use crate::stage::{keep, report, settle};
use smol::io::AsyncReadExt;
use std::os::unix::{io::AsRawFd, net::UnixStream};
use std::time::Duration;

async fn naps() {
    smol::Timer::after(Duration::from_secs(3600)).await; // @smol-naps
}

async fn receives(receiver: smol::channel::Receiver<u8>) {
    let _ = receiver.recv().await; // @smol-receives
}

async fn locks(mutex: &smol::lock::Mutex<u8>) {
    mutex.lock().await; // @smol-locks
}

async fn reads() {
    let (mut stream, _peer) = smol::Async::<UnixStream>::pair().unwrap();
    report("reads", stream.as_raw_fd());
    let _ = stream.read(&mut [0; 4]).await; // @smol-reads
}

async fn joins() {
    smol::spawn(naps()).await; // @smol-joins
}

async fn local_main(executor: &smol::LocalExecutor<'_>) {
    executor.spawn(naps()).detach();
    std::future::pending::<()>().await; // @smol-main
}

pub fn start() {
    let (sender, receiver) = smol::channel::unbounded();
    keep(sender);
    for _ in 0..3 {
        smol::spawn(receives(receiver.clone())).detach();
    }
    let mutex = &*keep(smol::lock::Mutex::new(0));
    keep(mutex.try_lock());
    smol::spawn(locks(mutex)).detach();
    smol::spawn(reads()).detach();
    smol::spawn(joins()).detach();
    std::thread::spawn(|| {
        let executor = smol::LocalExecutor::new();
        smol::block_on(executor.run(local_main(&executor)))
    });

    let cancelled: Vec<_> = (0..100).map(|_| smol::spawn(naps())).collect();
    keep(smol::spawn(async {}));
    settle();
    drop(cancelled);
}
