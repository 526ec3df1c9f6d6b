//! minijinja and our checks recurse, and a caller's thread may have little stack to spare.

use std::cell::Cell;

thread_local!(static IS_LARGE: Cell<bool> = const { Cell::new(false) });

pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if IS_LARGE.get() { work() } else { side_by_side(|| (), work).1 }
}

/// Does the first on this thread, and the second on a large stack of its own.
pub fn side_by_side<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut ours, mut theirs) = (None, None);
    // Boxed, or the thread's code would be compiled anew for each caller.
    run_both(Box::new(|| ours = Some(first())), Box::new(|| theirs = Some(second())));
    ours.zip(theirs).expect("both have run")
}

fn run_both(first: Box<dyn FnOnce() + '_>, second: Box<dyn FnOnce() + Send + '_>) {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(64 * crate::text::MIB).spawn_scoped(scope, || {
                IS_LARGE.set(true);
                second()
            });
        let thread = thread.expect("a thread can be started");
        first();
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    })
}
