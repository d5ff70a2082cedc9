//! Holds the file operations that differ between platforms. A function that gives `None` has no native form on this
//! one, and its caller falls back on a portable way.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;
