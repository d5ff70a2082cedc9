//! Getting large amounts of memory from the system, and giving them back.

/// Room for a whole file. Touching fresh pages one by one can cost more than the work done in them, so a large buffer
/// asks for large pages.
pub fn buffer(capacity: usize) -> Vec<u8> {
    let buffer = Vec::<u8>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const LARGE_PAGE: usize = 2 * 1024 * 1024;
        // From this size on the allocator gives the buffer a mapping of its own, which takes the advice with it.
        if capacity >= 16 * LARGE_PAGE {
            let skipped = buffer.as_ptr().addr().wrapping_neg() % LARGE_PAGE;
            // SAFETY: the range lies within the allocation, and the advice changes no content.
            unsafe {
                libc::madvise(buffer.as_ptr().add(skipped).cast_mut().cast(), capacity - skipped, libc::MADV_HUGEPAGE)
            };
        }
    }
    buffer
}

/// glibc keeps freed memory until it is asked for it.
pub fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer and may be called from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}
