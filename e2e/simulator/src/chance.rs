//! Taking the chances that libraries draw for themselves from the seed.
//!
//! The order of a `HashMap` and the branch that `tokio::select!` tries first both go back to `getrandom`. The standard
//! library links to that weakly, so that a program can supply its own. Jitter and generated names come from `fastrand`.

use std::{cell::Cell, ffi::c_void};

thread_local! {
    static STATE: Cell<u64> = const { Cell::new(0) };
}

/// Call it on a new thread, before anything there has drawn a chance.
pub fn seed_this_thread(seed: u64) {
    STATE.set(seed);
    fastrand::seed(seed);
}

#[expect(unsafe_code, reason = "it takes the place of the C library's function, whose callers supply a valid buffer")]
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, _flags: u32) -> isize {
    let mut rng = fastrand::Rng::with_seed(STATE.get());
    for offset in 0..length {
        unsafe { buffer.cast::<u8>().add(offset).write(rng.u8(..)) };
    }
    STATE.set(rng.get_seed());
    length.cast_signed()
}
