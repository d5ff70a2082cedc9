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

/// glibc keeps freed memory until it is asked for it. Its settings are the host's, so they are left alone.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn give_back() {
    /// Under the least size that glibc maps by itself, so that each block comes from this thread's heap.
    const BLOCK_BYTES: usize = 120 * 1024;
    /// Twice the most that glibc keeps at the end of a heap.
    const MOST_BYTES: usize = 128 * 1024 * 1024;
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();

    // `malloc_trim` releases the gaps in a thread's heap but not its free end, which is where a burst leaves tens of
    // megabytes. Claiming the free space, untouched, and holding on to the last block turns that end into a gap.
    // SAFETY: it takes no pointer and may be called from any thread.
    let free = unsafe { libc::mallinfo() }.fordblks as u32 as usize;
    let claim = |_| {
        let mut block = Vec::<u8>::new();
        block.try_reserve_exact(BLOCK_BYTES).ok().map(|()| block)
    };
    let mut blocks: Vec<Vec<u8>> = (0..free.min(MOST_BYTES) / BLOCK_BYTES).map_while(claim).collect();
    let last = std::hint::black_box(&mut blocks).pop();
    drop(blocks);
    // SAFETY: as above.
    unsafe { libc::malloc_trim(0) };
    drop(last);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn give_back() {}
