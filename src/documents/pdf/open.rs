//! Opens a PDF: it finds the objects, derives the key, and checks that the pages can be reached. The
//! file's own index is tried first. If that fails, the index is rebuilt by scanning the file.

use memchr::memmem;

use super::file::File;
use super::object::Object;
use super::object_table::{self, ObjectTable};
use super::{encryption, xref};
use crate::documents::{Budget, damaged};
use crate::error::{Code, Result};

pub fn open<'a>(bytes: &'a [u8], budget: &'a Budget<'a>) -> Result<File<'a>> {
    // Offsets count from the header, whatever stands before it.
    let header = memmem::find(bytes, b"%PDF-").unwrap_or(0);
    let bytes = &bytes[header..];
    match open_by_index(File::new(bytes, budget)) {
        Err(error) if error.code == Code::BadDocument => open_by_scan(File::new(bytes, budget)),
        result => result,
    }
}

fn open_by_index(file: File) -> Result<File> {
    let (table, trailer) = xref::read(&file)?;
    finish(file, table, trailer)
}

fn open_by_scan(mut file: File) -> Result<File> {
    let scanned = object_table::scan(file.bytes);
    file.trailer = xref::find_trailer(&file)?;
    file.table = scanned;

    // The objects inside object streams can be listed only once those streams can be decrypted.
    file.cipher = encryption::cipher_of(&file)?;
    let table = xref::with_object_streams(&file)?;
    file.cipher = None;

    let trailer = file.trailer.clone();
    finish(file, table, trailer)
}

/// Gives the file its final table and cipher. Whatever was read without them may be wrong, so the
/// caches are cleared after each is set.
fn finish(mut file: File, table: ObjectTable, trailer: Object) -> Result<File> {
    file.table = table;
    file.trailer = trailer;
    file.clear_caches();

    file.cipher = encryption::cipher_of(&file)?;
    file.clear_caches();

    let page_tree = file.page_tree();
    file.check()?;
    if page_tree.is_null() {
        return Err(damaged("its pages cannot be found"));
    }
    Ok(file)
}
