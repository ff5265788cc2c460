//! Tasks that keep known rhythms, and their own record of those. tests/subjects/spans.h says how
//! they are driven.

use crate::stage;
use futures::future::{Either, Future, FutureExt};
use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;
use tokio::sync::mpsc;

static SPANS: Mutex<Vec<(&str, i64, i64)>> = Mutex::new(Vec::new());

fn now() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC)
}

fn read_clock(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    unsafe { libc::clock_gettime(clock, &mut time) };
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

fn sleep(milliseconds: u64) -> impl Future<Output = ()> {
    let time = Duration::from_millis(milliseconds);
    match tokio::runtime::Handle::try_current() {
        Ok(_) => Either::Left(tokio::time::sleep(time)),
        Err(_) => Either::Right(smol::Timer::after(time).map(drop)),
    }
}

async fn short_nap(milliseconds: u64) {
    let span = begin("short_nap");
    sleep(milliseconds).await;
    end(span);
}

async fn long_nap(milliseconds: u64) {
    let span = begin("long_nap");
    sleep(milliseconds).await;
    end(span);
}

async fn serve(number: i64) {
    let mut deadline = now() / 1_000_000 - number * 7;
    let mut time_to_next = move |milliseconds: i64| {
        deadline += milliseconds;
        (deadline - now() / 1_000_000).max(1) as u64
    };
    loop {
        short_nap(time_to_next(40)).await;
        long_nap(time_to_next(120)).await;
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

async fn offload() {
    loop {
        tokio::task::spawn_blocking(|| block_worker()).await.unwrap();
    }
}

async fn unblock() {
    loop {
        smol::unblock(block_worker).await;
    }
}

#[inline(never)]
fn crunch(name: &'static str, milliseconds: i64) {
    let span = begin(name);
    let last = read_clock(libc::CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1_000_000;
    while read_clock(libc::CLOCK_THREAD_CPUTIME_ID) < last {
        for i in 0..100_000 {
            std::hint::black_box(i);
        }
    }
    end(span);
}

async fn heavy() {
    sleep(1).await;
    crunch("heavy", 150);
}

async fn light() {
    sleep(1).await;
    crunch("light", 50);
}

async fn work() {
    loop {
        heavy().await;
        light().await;
    }
}

fn await_cue() {
    println!("READY");
    if std::io::stdin().read(&mut [0]).unwrap_or(0) == 0 {
        std::process::exit(0);
    }
}

pub fn perform(act: &str) -> ! {
    let (sender, receiver) = mpsc::channel(4);
    for _ in 0..6 {
        tokio::spawn(idle());
    }
    match act {
        "naps" => (0..24).for_each(|number| drop(tokio::spawn(serve(number)))),
        "smol_naps" => (0..24).for_each(|number| smol::spawn(serve(number)).detach()),
        "offload" => drop((tokio::spawn(offload()), smol::spawn(unblock()).detach())),
        _ => drop(tokio::spawn(consume(receiver))),
    }
    while act.ends_with("naps") && SPANS.lock().unwrap().len() < 30 {
        std::thread::yield_now();
    }
    await_cue();
    let late = crate::runtimes::multi_thread(1);
    match act {
        "naps" => (0..8).for_each(|_| drop(late.spawn(late_nap()))),
        "smol_naps" => (0..8).for_each(|_| smol::spawn(late_nap()).detach()),
        "work" => drop(late.spawn(work())),
        _ => drop(late.spawn(produce(sender.clone()))),
    }
    let is_long = std::env::var_os("LONG_ACT").is_some();
    std::thread::sleep(Duration::from_millis(if is_long { 5000 } else { 2500 }));
    if std::env::var_os("ENDS_EARLY").is_none() {
        await_cue();
    }
    let last = now();
    for &(name, start, end) in SPANS.lock().unwrap().iter() {
        stage::report("span", format!("{name} {start} {}", if end == 0 { last } else { end }));
    }
    std::process::exit(0)
}
