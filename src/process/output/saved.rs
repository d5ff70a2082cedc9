//! The files that hold output which was too long to show. A toolkit and its sub-tasks share them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};

use crate::error::{At, Result};
use crate::files::Root;
use crate::files::private_folder::PrivateFolder;
use crate::limits::Limits;
use crate::process::Sandbox;

pub struct SavedOutputs {
    root: Arc<Root>,
    /// Where tools or sandboxed commands can write, and so where the folder should not be.
    writable: Vec<PathBuf>,
    pub(super) max_file_bytes: usize,
    max_total_bytes: usize,
    files: Mutex<Files>,
}

#[derive(Default)]
struct Files {
    /// Oldest first, each with its size. Dropping one removes it.
    kept: VecDeque<(TempPath, usize)>,
    kept_bytes: usize,
    made: usize,
    folder: Option<PrivateFolder>,
}

impl SavedOutputs {
    /// Nothing is made on disk until there is something to save.
    pub fn new(root: Arc<Root>, sandbox: Option<&Sandbox>, limits: &Limits) -> Self {
        let tops = root.writable_tops();
        let mut writable: Vec<PathBuf> = tops.iter().map(|top| top.real().into()).collect();
        if let Some(sandbox) = sandbox {
            writable.extend_from_slice(&sandbox.writable);
        }
        Self {
            root,
            writable,
            max_file_bytes: limits.saved_output_bytes,
            max_total_bytes: limits.all_saved_output_bytes,
            files: Mutex::default(),
        }
    }

    pub(super) fn create_file(&self) -> Result<NamedTempFile> {
        let mut files = self.files.lock();
        files.made += 1;
        let name = format!("{}.txt", files.made);
        let folder = self.folder(&mut files)?;
        tempfile::Builder::new()
            .prefix(&name)
            .rand_bytes(0)
            .tempfile_in(folder)
            .at("The file for the output")
    }

    /// It is made again if a command or a cleaner of temporary files has deleted it.
    fn folder<'a>(&self, files: &'a mut Files) -> Result<&'a Path> {
        let is_there = match &files.folder {
            Some(folder) => folder.exists()?,
            None => false,
        };
        let folder = match files.folder.take() {
            Some(folder) if is_there => folder,
            _ => PrivateFolder::outside(&self.writable)?,
        };
        self.root.set_output_folder(Some(folder.path().to_owned()));
        Ok(files.folder.insert(folder).path())
    }

    /// Gives the file's path. The oldest files make room for it.
    pub(super) fn keep(&self, file: NamedTempFile, bytes: usize) -> Result<String> {
        let path = file.into_temp_path();
        // The command that wrote the output may have emptied the temporary folder meanwhile.
        path.metadata().at("The file for the output")?;
        let shown = self.root.show(&path);

        let mut files = self.files.lock();
        while files.kept_bytes + bytes > self.max_total_bytes
            && let Some((_removed, size)) = files.kept.pop_front()
        {
            files.kept_bytes -= size;
        }
        files.kept.push_back((path, bytes));
        files.kept_bytes += bytes;
        Ok(shown)
    }

    pub fn clear(&self) {
        let mut files = self.files.lock();
        self.root.set_output_folder(None);
        *files = Files::default();
    }
}
