//! Tasks that keep known rhythms, and their own record of those. tests/subjects/spans.h says how
//! they are driven.

use crate::stage;
use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;
use tokio::sync::mpsc;

static SPANS: Mutex<Vec<(&str, i64, i64)>> = Mutex::new(Vec::new());

fn now() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

fn begin(name: &'static str) -> usize {
    let mut spans = SPANS.lock().unwrap();
    spans.push((name, now(), 0));
    spans.len() - 1
}

fn end(span: usize) {
    SPANS.lock().unwrap()[span].2 = now();
}

fn sleep(milliseconds: u64) -> tokio::time::Sleep {
    tokio::time::sleep(Duration::from_millis(milliseconds))
}

async fn short_nap() {
    let span = begin("short_nap");
    sleep(40).await;
    end(span);
}

async fn long_nap() {
    let span = begin("long_nap");
    sleep(120).await;
    end(span);
}

async fn serve(number: u64) {
    sleep(number * 7).await;
    loop {
        short_nap().await;
        long_nap().await;
    }
}

async fn idle() {
    begin("idle");
    sleep(1_000_000).await;
}

async fn late_nap() {
    loop {
        let span = begin("late_nap");
        sleep(200).await;
        end(span);
    }
}

#[inline(never)]
fn block_worker() {
    let span = begin("block");
    std::thread::sleep(Duration::from_millis(200));
    end(span);
}

async fn produce(orders: mpsc::Sender<()>) {
    loop {
        sleep(50).await;
        block_worker();
        end(begin("order"));
        orders.send(()).await.unwrap();
    }
}

async fn consume(mut orders: mpsc::Receiver<()>) {
    while orders.recv().await.is_some() {}
}

fn await_cue() {
    println!("READY");
    if std::io::stdin().read(&mut [0]).unwrap_or(0) == 0 {
        std::process::exit(0);
    }
}

pub fn perform(takes_naps: bool) -> ! {
    let (sender, receiver) = mpsc::channel(4);
    for _ in 0..6 {
        tokio::spawn(idle());
    }
    if takes_naps {
        for number in 0..24 {
            tokio::spawn(serve(number));
        }
    } else {
        tokio::spawn(consume(receiver));
    }
    await_cue();
    let late = crate::runtimes::multi_thread(1);
    if takes_naps {
        for _ in 0..8 {
            late.spawn(late_nap());
        }
    } else {
        late.spawn(produce(sender));
    }
    std::thread::sleep(Duration::from_millis(2500));
    if std::env::var_os("ENDS_EARLY").is_none() {
        await_cue();
    }
    let last = now();
    for &(name, start, end) in SPANS.lock().unwrap().iter() {
        stage::report("span", format!("{name} {start} {}", if end == 0 { last } else { end }));
    }
    std::process::exit(0)
}
