//! Gives SQLite the addon's allocator. With `malloc`, each thread that ever served a store would keep megabytes in a
//! heap of the host's, which is not ours to trim. This SQLite is linked privately, so no other in the process is affected.

use std::ffi::{c_int, c_void};
use std::sync::Once;

use mimalloc::sys::{mi_free, mi_good_size, mi_malloc, mi_realloc, mi_usable_size};
use rusqlite::ffi;

/// Call this before any other use of SQLite.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let methods = ffi::sqlite3_mem_methods {
            xMalloc: Some(allocate),
            xFree: Some(mi_free),
            xRealloc: Some(reallocate),
            xSize: Some(size_of_block),
            xRoundup: Some(round_up),
            xInit: Some(start),
            xShutdown: None,
            pAppData: std::ptr::null_mut(),
        };
        // SAFETY: no thread is in SQLite yet, and it copies `methods`. If it refuses, it goes on with `malloc`.
        unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &raw const methods) };
    });
}

unsafe extern "C" fn allocate(bytes: c_int) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { mi_malloc(bytes as usize) }
}

unsafe extern "C" fn reallocate(block: *mut c_void, bytes: c_int) -> *mut c_void {
    // SAFETY: SQLite passes only live blocks that came from these functions.
    unsafe { mi_realloc(block, bytes as usize) }
}

unsafe extern "C" fn size_of_block(block: *mut c_void) -> c_int {
    // SAFETY: SQLite passes only live blocks that came from these functions.
    let bytes = unsafe { mi_usable_size(block) };
    c_int::try_from(bytes).unwrap_or(c_int::MAX)
}

unsafe extern "C" fn round_up(bytes: c_int) -> c_int {
    // SAFETY: it takes no pointer.
    let rounded = unsafe { mi_good_size(bytes as usize) };
    c_int::try_from(rounded).unwrap_or(bytes)
}

unsafe extern "C" fn start(_data: *mut c_void) -> c_int {
    ffi::SQLITE_OK
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sqlite_allocates_from_the_addons_heap() {
        install();
        // SAFETY: the block is only asked about, and then freed by the library that made it.
        unsafe {
            let block = ffi::sqlite3_malloc(100_000);
            assert!(mimalloc::sys::mi_any_heap_contains(block));
            assert!(ffi::sqlite3_msize(block) >= 100_000);
            ffi::sqlite3_free(block);
        }
    }
}
