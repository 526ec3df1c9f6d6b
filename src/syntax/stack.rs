//! minijinja and our checks recurse, and a caller's thread may have little stack to spare.

use std::cell::Cell;

thread_local!(static IS_LARGE: Cell<bool> = const { Cell::new(false) });

/// Does the work on a thread with a large stack, unless this is one already.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if IS_LARGE.get() {
        return work();
    }
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(64 * crate::text::MIB).spawn_scoped(scope, || {
                IS_LARGE.set(true);
                work()
            });
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
