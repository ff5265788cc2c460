//! One task for each of tokio's ways to wait.

use crate::stage::{keep, report, touch};
use std::os::unix::io::AsRawFd;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::{broadcast, mpsc, oneshot, watch, Mutex, Notify, RwLock, Semaphore};

async fn sleeps() {
    tokio::time::sleep(Duration::from_secs(3600)).await; // @sleeps
}

async fn ticks() {
    let mut interval = tokio::time::interval(Duration::from_secs(7200));
    loop {
        interval.tick().await; // @ticks
    }
}

async fn accepts() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(reads(client));
    let _served = listener.accept().await;
    report("accepts", listener.as_raw_fd());
    let _ = listener.accept().await; // @accepts
}

async fn reads(mut stream: TcpStream) {
    report("reads", stream.as_raw_fd());
    let _ = stream.read(&mut [0; 16]).await; // @reads
}

async fn reads_line() {
    use tokio::io::AsyncBufReadExt;
    let (stream, _peer) = UnixStream::pair().unwrap();
    report("reads_line", stream.as_raw_fd());
    let (half, _other_half) = stream.into_split();
    let _ = tokio::io::BufReader::new(half).lines().next_line().await; // @reads-line
}

async fn writes() {
    let (mut stream, _peer) = UnixStream::pair().unwrap();
    report("writes", stream.as_raw_fd());
    let _ = stream.write_all(&vec![0; 1 << 22]).await; // @writes
}

async fn receives() {
    let (_sender, mut receiver) = mpsc::channel::<u32>(1);
    receiver.recv().await; // @receives
}

async fn receives_unbounded() {
    let (_sender, mut receiver) = mpsc::unbounded_channel::<u32>();
    receiver.recv().await; // @receives-unbounded
}

async fn sends() {
    let (sender, _receiver) = mpsc::channel(1);
    loop {
        let _ = sender.send(1).await; // @sends
    }
}

async fn awaits_reply() {
    let (_sender, receiver) = oneshot::channel::<u32>();
    let _ = receiver.await; // @awaits-reply
}

async fn watches() {
    let (_sender, mut receiver) = watch::channel(0);
    let _ = receiver.changed().await; // @watches
}

async fn listens() {
    let (_sender, mut receiver) = broadcast::channel::<u32>(4);
    let _ = receiver.recv().await; // @listens
}

async fn locks(mutex: &Mutex<u32>) {
    let _guard = mutex.lock().await; // @locks
}

async fn read_locks(lock: &RwLock<u32>) {
    let _guard = lock.read().await; // @read-locks
}

async fn write_locks(lock: &RwLock<u32>) {
    let _guard = lock.write().await; // @write-locks
}

async fn acquires(semaphore: &Semaphore) {
    let _permit = semaphore.acquire().await; // @acquires
}

async fn is_notified(notify: &Notify) {
    notify.notified().await; // @is-notified
}

async fn joins_task() {
    let _ = tokio::spawn(sleeps()).await; // @joins-task
}

async fn waits_for_either(notify: &Notify) {
    let (_sender, reply) = oneshot::channel::<u32>();
    tokio::select! { // @waits-for-either
        _ = reply => {}
        _ = is_notified(notify) => {}
    }
}

fn shared<T>(name: &str, object: T) -> &'static T {
    let kept = keep(object);
    let start = kept as *const T as usize;
    report(name, format!("{start} {}", start + std::mem::size_of::<T>()));
    kept
}

pub fn start() {
    let mutex = shared("mutex", Mutex::new(0));
    let lock = shared("lock", RwLock::new(0));
    let notify = shared("notify", Notify::new());
    touch(keep((mutex.try_lock().unwrap(), lock.try_write().unwrap())));
    tokio::spawn(ticks());
    tokio::spawn(accepts());
    tokio::spawn(reads_line());
    tokio::spawn(writes());
    tokio::spawn(receives());
    tokio::spawn(receives_unbounded());
    tokio::spawn(sends());
    tokio::spawn(awaits_reply());
    tokio::spawn(watches());
    tokio::spawn(listens());
    tokio::spawn(locks(mutex));
    tokio::spawn(locks(mutex));
    tokio::spawn(read_locks(lock));
    tokio::spawn(write_locks(lock));
    tokio::spawn(acquires(shared("semaphore", Semaphore::new(0))));
    tokio::spawn(is_notified(notify));
    tokio::spawn(joins_task());
    tokio::spawn(waits_for_either(notify));
}
