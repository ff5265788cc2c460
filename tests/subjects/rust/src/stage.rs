//! How the subject talks to its test, as tests/subjects/stage.h does for C++.

use std::fmt::Display;
use std::io::Read;

pub fn report(name: &str, value: impl Display) {
    println!("{name} {value}");
}

/// Makes the optimizer believe that `value` is read.
pub fn touch<T: ?Sized>(value: &T) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) value as *const T as *const u8) }
}

/// Gives `owner` the lifetime of the process.
pub fn keep<T>(owner: T) -> &'static mut T {
    Box::leak(Box::new(owner))
}

/// The other threads' counts of context switches, if they all sleep.
fn sleepers() -> Option<Vec<String>> {
    let mut counts = Vec::new();
    for thread in std::fs::read_dir("/proc/self/task").ok()? {
        let thread = thread.ok()?;
        if thread.file_name() == *unsafe { libc::gettid() }.to_string() {
            continue;
        }
        let status = std::fs::read_to_string(thread.path().join("status")).ok()?;
        status.find("State:\tS")?;
        counts.extend(status.lines().filter(|line| line.contains("ctxt")).map(String::from));
    }
    Some(counts)
}

/// Returns once every task has run as far as it can.
pub fn settle() {
    loop {
        let before = sleepers();
        std::thread::yield_now();
        if before.is_some() && before == sleepers() {
            return;
        }
    }
}

#[inline(never)]
pub fn block_thread() {
    loop {
        unsafe { libc::pause() }; // @block-thread
    }
}

/// Prints READY, and again for each byte of input.
pub fn serve() -> ! {
    loop {
        println!("READY");
        if std::io::stdin().read(&mut [0]).unwrap_or(0) == 0 {
            std::process::exit(0);
        }
    }
}
