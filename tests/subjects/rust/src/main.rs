//! Sets up the scenarios that the command line names, on tokio and smol. A number among them is
//! the size of a crowd.

mod churn;
mod combinators;
mod locals;
mod rhythms;
mod runtimes;
mod session;
mod smol_tasks;
mod stage;
mod waits;

fn main() {
    // Under Yama only an ancestor may read a process, unless it allows any.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, usize::MAX) };
    let runtime = runtimes::multi_thread(2);
    let _context = runtime.enter();
    let mut is_busy = false;
    for scenario in std::env::args().skip(1) {
        match scenario.as_str() {
            "sessions" => session::start(),
            "merged" => session::start_merged(),
            "combinators" => combinators::start(),
            "waits" => waits::start(),
            "locals" => locals::start(),
            "runtimes" => runtimes::start(),
            "stale_bytes" => drop(std::thread::spawn(runtimes::block_among_stale_bytes)),
            "running" => runtimes::start_running(),
            "ended" => runtimes::start_ended(),
            act @ ("naps" | "smol_naps" | "orders" | "offload" | "work") => rhythms::perform(act),
            "smol" => smol_tasks::start(),
            "churn" => {
                churn::start();
                is_busy = true;
            }
            count => session::start_crowd(count.parse().expect("no such scenario")),
        }
    }
    if !is_busy {
        stage::settle();
    }
    stage::serve()
}
