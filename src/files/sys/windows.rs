//! Implements the platform's file operations for Windows.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, Metadata, OpenOptions, OpenOptionsExt};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_CANT_RESOLVE_FILENAME, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED,
    ERROR_SHARING_VIOLATION, ERROR_SUCCESS, GENERIC_READ, GENERIC_WRITE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{GetSecurityInfo, SE_FILE_OBJECT};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, SetKernelObjectSecurity};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ALLOCATION_INFO, FileAllocationInfo, SetFileInformationByHandle, WRITE_DAC,
};

use crate::files::folder::Listing;

/// Windows has only a read-only flag, which stands for the write bits.
pub fn mode(metadata: &Metadata) -> u32 {
    let write = if metadata.permissions().readonly() {
        0
    } else {
        0o222
    };
    write | if metadata.is_dir() { 0o555 } else { 0o444 }
}

pub fn open_folder_at_once(_real: &Path) -> Option<io::Result<Dir>> {
    None
}

pub fn open_file_at_once(_real: &Path) -> Option<io::Result<File>> {
    None
}

pub fn open_file(dir: &Dir, name: &OsStr) -> io::Result<File> {
    dir.open_with(
        name,
        OpenOptions::new().read(true).follow(FollowSymlinks::No),
    )
    .map(|file| file.into_std())
}

pub fn open_and_list(parent: &Dir, name: &OsStr, listing: &mut Listing) -> io::Result<Dir> {
    let dir = parent.open_dir_nofollow(name)?;
    for entry in dir.entries()? {
        let entry = entry?;
        listing.push(&entry.file_name(), entry.file_type()?.into());
    }
    Ok(dir)
}

pub fn rename_new(
    _from: &Dir,
    _name: &OsStr,
    _to: &Dir,
    _new_name: &OsStr,
) -> Option<io::Result<()>> {
    None
}

pub fn exchange(
    _one: &Dir,
    _name: &OsStr,
    _other: &Dir,
    _other_name: &OsStr,
) -> Option<io::Result<()>> {
    None
}

pub fn create_named(dir: &Dir, name: &OsStr, private: bool) -> io::Result<File> {
    let access = GENERIC_READ | GENERIC_WRITE | if private { WRITE_DAC } else { 0 };
    dir.open_with(
        name,
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .access_mode(access),
    )
    .map(|file| file.into_std())
}

pub fn create_unnamed(_dir: &Dir, _private: bool) -> Option<File> {
    None
}

pub fn give_name(_file: &File, _dir: &Dir, _name: &OsStr) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Gives `new` the access list of `old`.
pub fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    const WHAT: u32 = DACL_SECURITY_INFORMATION;
    let mut descriptor = null_mut();
    // SAFETY: both handles are open, and the descriptor that the first call allocates is freed once, after its use.
    unsafe {
        let owner = null_mut();
        let group = null_mut();
        let dacl = null_mut();
        let sacl = null_mut();
        match GetSecurityInfo(
            old.as_raw_handle(),
            SE_FILE_OBJECT,
            WHAT,
            owner,
            group,
            dacl,
            sacl,
            &mut descriptor,
        ) {
            ERROR_SUCCESS => {}
            // FAT and some shares have no access lists to copy.
            ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION | ERROR_ACCESS_DENIED => return Ok(()),
            number => return Err(io::Error::from_raw_os_error(number as i32)),
        }
        let copied = SetKernelObjectSecurity(new.as_raw_handle(), WHAT, descriptor) != 0;
        let result = if copied {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        };
        LocalFree(descriptor);
        result
    }
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn set_mode(dir: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    let mut permissions = dir.symlink_metadata(name)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    dir.set_symlink_permissions(name, permissions)
}

/// Fails now, with the file unchanged, if writing `size` bytes to it would fail for lack of room.
pub fn reserve(file: &File, size: u64) -> io::Result<()> {
    // A smaller allocation would cut the file.
    if size <= file.metadata()?.len() {
        return Ok(());
    }
    let info = FILE_ALLOCATION_INFO {
        AllocationSize: size as i64,
    };
    // SAFETY: the handle is open, and the pointer and length describe `info`.
    let reserved = unsafe {
        SetFileInformationByHandle(
            file.as_raw_handle(),
            FileAllocationInfo,
            (&raw const info).cast(),
            size_of_val(&info) as u32,
        )
    };
    if reserved == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

pub fn check_writable(_dir: &Dir) -> io::Result<()> {
    Ok(())
}

/// A file that another program holds open cannot be replaced by a rename.
pub fn is_busy(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
        || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32)
}

pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_CANT_RESOLVE_FILENAME as i32)
}

pub fn make_link(dir: &Dir, name: &OsStr, target: &Path) -> io::Result<()> {
    if dir.is_dir(target) {
        dir.symlink_dir(target, name)
    } else {
        dir.symlink_file(target, name)
    }
}
