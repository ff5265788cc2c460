//! The ways in which a program gets stuck. Each has a healthy twin that differs in one step.

#[path = "../stage.rs"]
#[allow(dead_code)]
mod stage;

use stage::{block_thread, keep, settle, touch};
use futures::{FutureExt, StreamExt};
use std::future::{pending, poll_fn};
use std::task::Poll;
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot, Mutex, RwLock, Semaphore};
use tokio::task::yield_now;

type Lock = &'static Mutex<u32>;

async fn rest() {
    tokio::time::sleep(Duration::from_secs(86400)).await;
}

/// Holds a task back until the scenario has set up the others.
fn cue() -> (oneshot::Sender<()>, oneshot::Receiver<()>) {
    oneshot::channel()
}

async fn restock(stock: Lock, ledger: Lock, cue: oneshot::Receiver<()>) {
    let guard = stock.lock().await; // @holds-stock
    let _ = cue.await;
    let _inner = ledger.lock().await; // @wants-ledger
    touch(&guard);
}

async fn post(stock: Lock, ledger: Lock, lets_go: bool) {
    let guard = ledger.lock().await; // @holds-ledger
    touch(&guard);
    if lets_go {
        drop(guard);
        // Another task has the lock from here on, while the guard's bytes are still in this frame.
        tokio::spawn(hog(ledger));
    }
    let _inner = stock.lock().await; // @wants-stock
}

async fn hog(lock: Lock) {
    let _guard = lock.lock().await;
    rest().await;
}

async fn browse(stock: Lock) {
    let _guard = stock.lock().await;
}

fn lock_cycle(is_faulty: bool) {
    let (stock, ledger) = (&*keep(Mutex::new(0)), &*keep(Mutex::new(0)));
    let (go, cue) = cue();
    tokio::spawn(restock(stock, ledger, cue));
    settle();
    tokio::spawn(post(stock, ledger, !is_faulty));
    settle();
    go.send(()).unwrap();
    for _ in 0..100 {
        tokio::spawn(browse(stock));
    }
}

async fn reads_twice(lock: &RwLock<u32>, cue: oneshot::Receiver<()>, is_faulty: bool) {
    let first = lock.read().await;
    let _ = cue.await;
    if !is_faulty {
        drop(first);
    }
    let _second = lock.read().await; // @second-read
    rest().await;
}

async fn writer(lock: &RwLock<u32>) {
    let _guard = lock.write().await; // @writer
    rest().await;
}

fn repeated_read(is_faulty: bool) {
    let lock = &*keep(RwLock::new(0));
    let (go, cue) = cue();
    tokio::spawn(reads_twice(lock, cue, is_faulty));
    settle();
    tokio::spawn(writer(lock));
    settle();
    go.send(()).unwrap();
}

async fn takes_both(first: &Semaphore, second: &Semaphore, cue: oneshot::Receiver<()>) {
    let _one = first.acquire().await.unwrap();
    let _ = cue.await;
    let _other = second.acquire().await.unwrap(); // @takes-both
    rest().await;
}

fn semaphores(is_faulty: bool) {
    let (disk, buffers) = (&*keep(Semaphore::new(1)), &*keep(Semaphore::new(1)));
    let ((go, cue), (go_too, cue_too)) = (self::cue(), self::cue());
    tokio::spawn(takes_both(disk, buffers, cue));
    let (first, second) = if is_faulty { (buffers, disk) } else { (disk, buffers) };
    tokio::spawn(takes_both(first, second, cue_too));
    settle();
    go.send(()).unwrap();
    go_too.send(()).unwrap();
}

async fn shuts_down(stock: Lock, mut gate: mpsc::Receiver<()>, is_faulty: bool) {
    let _guard = if is_faulty { Some(stock.lock().await) } else { None };
    gate.recv().await; // @closes-gate
}

async fn inside_gate(stock: Lock, _pass: mpsc::Sender<()>) {
    let _guard = stock.lock().await; // @inside-gate
    rest().await;
}

fn gate_and_lock(is_faulty: bool) {
    let stock = &*keep(Mutex::new(0));
    let (pass, gate) = mpsc::channel(1);
    tokio::spawn(shuts_down(stock, gate, is_faulty));
    settle();
    tokio::spawn(inside_gate(stock, pass));
}

async fn across_await(cache: &std::sync::Mutex<u32>, is_faulty: bool) {
    let _guard = is_faulty.then(|| cache.lock().unwrap());
    rest().await; // @across-await
}

async fn blocks_on_mutex(cache: &std::sync::Mutex<u32>) {
    *cache.lock().unwrap() += 1; // @blocks-on-mutex
    rest().await;
}

fn thread_mutex(is_faulty: bool) {
    std::thread::spawn(move || {
        let cache = &*keep(std::sync::Mutex::new(0));
        let tasks = tokio::task::LocalSet::new();
        tasks.spawn_local(across_await(cache, is_faulty));
        tasks.spawn_local(blocks_on_mutex(cache));
        Builder::new_current_thread().enable_all().build().unwrap().block_on(tasks)
    });
}

async fn update(stock: Lock) {
    let _guard = stock.lock().await; // @update
}

async fn gives_up(stock: Lock, cue: oneshot::Receiver<()>, is_faulty: bool) {
    let mut first = update(stock).boxed(); // @abandoned
    tokio::select! {
        _ = &mut first => {}
        _ = cue => {}
    }
    if !is_faulty {
        drop(first);
    }
    update(stock).await; // @gives-up
    rest().await;
}

fn futurelock(is_faulty: bool) {
    let stock = &*keep(Mutex::new(0));
    let guard = stock.try_lock().unwrap();
    let (go, cue) = cue();
    tokio::spawn(gives_up(stock, cue, is_faulty));
    settle();
    go.send(()).unwrap();
    settle();
    drop(guard);
}

async fn fetch(connections: &Semaphore, number: u32) {
    if number > 0 {
        let _permit = connections.acquire().await.unwrap();
        rest().await; // @fetch
    } else {
        yield_now().await;
    }
}

async fn consumes(connections: &'static Semaphore) {
    let mut pages = futures::stream::iter(0..3).map(|n| fetch(connections, n)).buffered(3);
    while pages.next().await.is_some() {
        let _permit = connections.acquire().await.unwrap(); // @consumes
    }
}

fn buffered_permits(is_faulty: bool) {
    tokio::spawn(consumes(keep(Semaphore::new(if is_faulty { 2 } else { 3 }))));
}

async fn keeps_no_waker(is_faulty: bool) {
    let flush = poll_fn(move |context| {
        if !is_faulty {
            keep(context.waker().clone());
        }
        Poll::<()>::Pending
    });
    flush.await; // @keeps-no-waker
}

async fn asks(requests: mpsc::Sender<oneshot::Sender<u32>>) {
    let (reply, answer) = oneshot::channel();
    requests.send(reply).await.unwrap();
    let _ = answer.await;
}

async fn answers(mut requests: mpsc::Receiver<oneshot::Sender<u32>>, is_faulty: bool) {
    if is_faulty {
        pending::<()>().await; // @answers
    }
    rest().await;
    while let Some(reply) = requests.recv().await {
        let _ = reply.send(1);
    }
}

fn no_reply(is_faulty: bool) {
    let (sender, receiver) = mpsc::channel(4);
    tokio::spawn(answers(receiver, is_faulty));
    tokio::spawn(asks(sender));
}

type Request = oneshot::Sender<u32>;

async fn asks_itself(mut requests: mpsc::Receiver<Request>, helper: mpsc::Sender<Request>) {
    while let Some(caller) = requests.recv().await {
        let (reply, answer) = oneshot::channel();
        helper.send(reply).await.unwrap();
        let _ = caller.send(answer.await.unwrap()); // @asks-itself
    }
}

fn own_mailbox(is_faulty: bool) {
    let ((sender, receiver), (other, others)) = (mpsc::channel(4), mpsc::channel(4));
    tokio::spawn(answers(others, false));
    tokio::spawn(asks_itself(receiver, if is_faulty { sender.clone() } else { other }));
    sender.try_send(oneshot::channel().0).unwrap();
}

async fn produces(stock: Lock, jobs: mpsc::Sender<u32>) {
    let _guard = stock.lock().await;
    jobs.send(1).await.unwrap(); // @needs-room
}

async fn takes_in(stock: Lock, mut jobs: mpsc::Receiver<u32>) {
    let _guard = stock.lock().await; // @makes-room
    jobs.recv().await;
}

fn full_channel(is_faulty: bool) {
    let (stock, (sender, receiver)) = (&*keep(Mutex::new(0)), mpsc::channel(1));
    if is_faulty {
        sender.try_send(0).unwrap();
    } else {
        keep(sender.clone().try_reserve_owned().unwrap());
    }
    tokio::spawn(produces(stock, sender));
    settle();
    tokio::spawn(takes_in(stock, receiver));
}

async fn resolves(is_faulty: bool) {
    tokio::spawn(rest());
    if is_faulty {
        block_thread(); // @resolves
    } else {
        let _ = tokio::task::spawn_blocking(block_thread).await;
    }
    rest().await;
}

async fn serves(mut jobs: mpsc::Receiver<u32>) {
    while jobs.recv().await.is_some() {}
}

async fn keeps_sender(_jobs: mpsc::Sender<u32>) {
    pending().await
}

async fn feeds_itself(again: mpsc::Sender<u32>, mut jobs: mpsc::Receiver<u32>) {
    while let Some(job) = jobs.recv().await {
        again.send(job).await.unwrap();
    }
}

/// What looks stuck, and is not.
fn quiet() {
    let (sender, receiver) = mpsc::channel(1);
    keep(sender.downgrade());
    tokio::spawn(feeds_itself(sender, receiver));
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(serves(receiver));
    tokio::spawn(keeps_sender(sender));
    let stock = &*keep(Mutex::new(0));
    tokio::spawn(async move {
        let _guard = stock.lock().await;
        let _ = tokio::time::timeout(Duration::from_secs(86400), stock.lock()).await;
    });
}

async fn left_behind() {
    let buffer = [0u8; 1000];
    stage::touch(&buffer);
    tokio::time::sleep(Duration::from_secs(86400)).await;
    stage::touch(&buffer);
}

async fn leaks() {
    let mut replies = Vec::new();
    loop {
        tokio::spawn(left_behind());
        replies.push(tokio::spawn(async {}));
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn runtime(workers: usize) -> Runtime {
    Builder::new_multi_thread().worker_threads(workers).enable_all().build().unwrap()
}

fn start(shape: &str, is_faulty: bool) {
    match shape {
        "lock_cycle" => lock_cycle(is_faulty),
        "repeated_read" => repeated_read(is_faulty),
        "semaphores" => semaphores(is_faulty),
        "gate_and_lock" => gate_and_lock(is_faulty),
        "thread_mutex" => thread_mutex(is_faulty),
        "futurelock" => futurelock(is_faulty),
        "buffered_permits" => buffered_permits(is_faulty),
        "no_waker" => drop(tokio::spawn(keeps_no_waker(is_faulty))),
        "no_reply" => no_reply(is_faulty),
        "own_mailbox" => own_mailbox(is_faulty),
        "full_channel" => full_channel(is_faulty),
        "blocks" => drop(keep(runtime(1)).spawn(resolves(is_faulty))),
        "leaks" => drop(tokio::spawn(leaks())),
        "quiet" => quiet(),
        _ => panic!("no shape is called {shape}"),
    }
}

fn main() {
    unsafe { libc::prctl(libc::PR_SET_PTRACER, usize::MAX) };
    let arguments: Vec<_> = std::env::args().collect();
    let runtime = runtime(2);
    let _context = runtime.enter();
    start(&arguments[1], arguments[2] == "faulty");
    settle();
    stage::serve()
}
