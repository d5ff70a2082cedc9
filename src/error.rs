//! The one error type. Its message states the facts and any advice that holds for every caller; advice that names a
//! tool or an option is added by the face that was called, from [`Cause`].

use std::any::Any;
use std::io;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// The stable part of an error, which programs switch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[schemars(rename = "ErrorCode")]
pub enum Code {
    UnknownTool,
    MissingArgument,
    InvalidArgument,
    /// A switched-off tool, a denied path, a refusal by a hook, a read-only file or a closed instance.
    NotAllowed,
    OutsideRoot,
    NotFound,
    AlreadyExists,
    /// A folder, FIFO or device where a file was wanted.
    NotAFile,
    NotADirectory,
    NotEmpty,
    BinaryFile,
    TooLarge,
    NotRead,
    StaleRead,
    PartialRead,
    NoMatch,
    AmbiguousMatch,
    /// A document that is damaged, locked or without text.
    BadDocument,
    Unsupported,
    /// The third identical failing call in a row. The message has the real error.
    Runaway,
    Aborted,
    /// The system failed, unless the error has a `cause` that names something else.
    Io,
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            code: self,
            message: message.into(),
            cause: Cause::Other,
            origin: None,
        }
    }
}

/// What a face needs to know, beyond the code, to say what to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Other,
    /// The system refused; this is the name that Node gives the error number.
    System(&'static str),
    /// Nothing is at this path.
    Missing(String),
    /// A folder stands where a file was wanted.
    Folder,
    /// A path to write to ends in a separator.
    NamesFolder,
    /// A binary file that the document reader understands.
    Document,
    /// A file that is binary only for a few NUL bytes.
    StrayNul,
    /// The file was last changed by the caller's own edit.
    OwnEdit,
    /// The read guard refused these files, which the caller has not seen as they are now.
    Unseen(Vec<String>),
    /// The message shows how files changed, which renewed their reads. These others must still be read.
    ChangeShown {
        unseen: Vec<String>,
    },
    /// Other calls hold what this one needs, so it may succeed later.
    Busy,
    BadRegex,
    LineBreakInPattern,
    /// The text to replace occurs more than once.
    Repeated,
    /// An ignore file could not be read, so nobody knows what it hides.
    IgnoreFile,
}

/// What failed, when that was not the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[schemars(rename = "ErrorCause")]
pub enum Origin {
    /// A fault in toolcrib itself.
    Panic,
    /// A server answered with this status.
    Http { status: u16 },
    /// A sub-task threw, or gave no text.
    Task,
    /// A custom tool threw, or gave no text.
    Tool,
    /// A background process takes no input.
    Process,
}

#[derive(Clone, Debug, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[schemars(rename = "ErrorInfo")]
pub struct Error {
    pub code: Code,
    pub message: String,
    #[serde(skip)]
    pub cause: Cause,
    #[serde(rename = "cause", skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

impl Error {
    pub fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub fn caused_by(self, origin: Origin) -> Self {
        Self {
            origin: Some(origin),
            ..self
        }
    }

    /// Says where the error arose, in front of the message.
    pub fn within(self, context: impl std::fmt::Display) -> Self {
        Self {
            message: format!("{context}: {}", self.message),
            ..self
        }
    }

    /// Adds a sentence after the message.
    pub fn and(self, sentence: impl std::fmt::Display) -> Self {
        let gap = if self.message.contains('\n') {
            '\n'
        } else {
            ' '
        };
        Self {
            message: format!("{}{gap}{sentence}", self.message),
            ..self
        }
    }

    pub fn aborted() -> Self {
        Code::Aborted.error("The call was aborted.")
    }

    pub fn missing(path: &str) -> Self {
        Code::NotFound
            .error(format!("{path} does not exist."))
            .because(Cause::Missing(path.to_owned()))
    }

    pub fn folder(path: &str) -> Self {
        Code::NotAFile
            .error(format!("{path} is a folder, not a file."))
            .because(Cause::Folder)
    }

    /// Words a refusal by the system, met while working on `path`.
    pub fn io(error: &io::Error, path: &str) -> Self {
        use io::ErrorKind as Kind;
        let (code, name, problem) = match error.kind() {
            Kind::NotFound => return Self::missing(path),
            Kind::IsADirectory => return Self::folder(path),
            Kind::NotADirectory => (
                Code::NotADirectory,
                "ENOTDIR",
                "a part of the path is a file, not a folder",
            ),
            Kind::AlreadyExists => (
                Code::AlreadyExists,
                "EEXIST",
                "it already exists. Choose another name",
            ),
            Kind::DirectoryNotEmpty => (Code::NotEmpty, "ENOTEMPTY", "the folder is not empty"),
            Kind::PermissionDenied => (
                Code::NotAllowed,
                "EACCES",
                "permission denied by the system",
            ),
            Kind::ReadOnlyFilesystem => (Code::NotAllowed, "EROFS", "the file system is read-only"),
            Kind::InvalidFilename => (
                Code::InvalidArgument,
                "ENAMETOOLONG",
                "the name is too long. Use a shorter one",
            ),
            Kind::StorageFull | Kind::QuotaExceeded => {
                (Code::Io, "ENOSPC", "the disk is full. Free some space")
            }
            Kind::FileTooLarge => (
                Code::Io,
                "EFBIG",
                "the system does not allow a file this large",
            ),
            Kind::CrossesDevices => (
                Code::Io,
                "EXDEV",
                "it cannot move to another file system. Copy it instead",
            ),
            _ if is_out_of_descriptors(error) => {
                (Code::Io, "EMFILE", "too many files are open. Try again")
            }
            #[cfg(windows)]
            _ if is_held_by_another(error) => (
                Code::Io,
                "EBUSY",
                "another program is using it. Try again once that has closed it",
            ),
            _ => {
                return Code::Io
                    .error(format!("{path}: {error}."))
                    .because(Cause::System("EIO"));
            }
        };
        code.error(format!("{path}: {problem}."))
            .because(Cause::System(name))
    }
}

fn is_out_of_descriptors(error: &io::Error) -> bool {
    #[cfg(unix)]
    let numbers = [libc::EMFILE, libc::ENFILE];
    #[cfg(windows)]
    let numbers = [windows_sys::Win32::Foundation::ERROR_TOO_MANY_OPEN_FILES as i32];
    error
        .raw_os_error()
        .is_some_and(|number| numbers.contains(&number))
}

/// Windows has its own words for this, in the user's language.
#[cfg(windows)]
fn is_held_by_another(error: &io::Error) -> bool {
    use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
    let numbers = [ERROR_SHARING_VIOLATION as i32, ERROR_LOCK_VIOLATION as i32];
    error
        .raw_os_error()
        .is_some_and(|number| numbers.contains(&number))
}

/// Separates "nothing is there", which is an answer, from a failed system call, which is not. Use this in place of
/// `.ok()`: a shortage of descriptors must never read as an empty folder or a missing file.
pub trait IfFound<T> {
    fn if_found(self) -> io::Result<Option<T>>;
}

impl<T> IfFound<T> for io::Result<T> {
    fn if_found(self) -> io::Result<Option<T>> {
        match self {
            Ok(value) => Ok(Some(value)),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

/// For a caller that only asks whether something can be had. A refusal, such as a missing, denied or oversized file, is
/// the answer no. A failure of the system or an abort stays an error.
pub trait UnlessRefused<T> {
    fn unless_refused(self) -> Result<Option<T>>;
}

impl<T> UnlessRefused<T> for Result<T> {
    fn unless_refused(self) -> Result<Option<T>> {
        match self {
            Ok(value) => Ok(Some(value)),
            Err(error) if matches!(error.code, Code::Io | Code::Aborted) => Err(error),
            Err(_) => Ok(None),
        }
    }
}

/// Names the path that a system call was about.
pub trait At<T> {
    fn at(self, path: &str) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &str) -> Result<T> {
        self.map_err(|error| Error::io(&error, path))
    }
}

/// Runs `work`, turning a panic into an error. Every way in from the host goes through this or [`contain_async`].
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).map_err(panic_error)?
}

pub async fn contain_async<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let caught = AssertUnwindSafe(work).catch_unwind().await;
    caught.map_err(panic_error)?
}

fn panic_error(panic: Box<dyn Any + Send>) -> Error {
    let text = match panic.downcast_ref::<String>() {
        Some(text) => text.as_str(),
        None => panic.downcast_ref::<&str>().copied().unwrap_or_default(),
    };
    let reason = text.lines().next().unwrap_or("unknown");
    let reason = &reason[..reason.floor_char_boundary(200)];
    Code::Io
        .error(format!("Internal error ({reason})."))
        .caused_by(Origin::Panic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = contain::<()>(|| panic!("index {} is out of range", 7)).unwrap_err();
        assert_eq!(
            (error.code, error.message.as_str()),
            (Code::Io, "Internal error (index 7 is out of range).")
        );
        assert_eq!(error.origin, Some(Origin::Panic));
    }
}
