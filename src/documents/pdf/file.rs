//! An open PDF. An object is parsed when it is first asked for, and all parsing and unpacking is metered, so nothing in a
//! file costs anything unless its text needs it, and nothing costs more than the budget.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use memchr::memmem;

use super::crypt::Cipher;
use super::filter;
use super::lexer::{Lexer, Token};
use super::object::{Object, Stream};
use super::xref::{self, Entry, Table};
use crate::documents::budget::{Use, inflated};
use crate::documents::{Budget, damaged};
use crate::error::{Code, Result};

/// An object can need another to be read: its container, that one's length, and so on.
const MAX_NESTED_LOADS: usize = 12;
/// About what one parsed value takes in memory.
const VALUE_BYTES: usize = 64;

/// An object stream's data, and where each object starts in it.
pub type Container = (Vec<u8>, HashMap<u32, usize>);

pub struct File<'a> {
    pub bytes: &'a [u8],
    pub budget: &'a Budget<'a>,
    pub trailer: Object,
    table: Table,
    /// Where the objects really are, for when the table is wrong.
    scanned: OnceCell<Table>,
    cipher: Option<Cipher>,
    objects: RefCell<HashMap<u32, Object>>,
    containers: RefCell<HashMap<u32, Rc<Container>>>,
    loads: Cell<usize>,
    limit: usize,
    /// Bytes unpacked or parsed for the current page.
    work: Cell<usize>,
    /// Bytes kept for as long as the file is open.
    held: Cell<usize>,
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8], budget: &'a Budget<'a>) -> Result<Self> {
        // Offsets count from the header, whatever stands before it.
        let bytes = &bytes[memmem::find(bytes, b"%PDF-").unwrap_or(0)..];
        let listed = Self::new(bytes, budget).indexed(|file| xref::read(file));
        match listed {
            Err(error) if error.code == Code::BadDocument => Self::new(bytes, budget).rebuilt(),
            other => other,
        }
    }

    fn new(bytes: &'a [u8], budget: &'a Budget<'a>) -> Self {
        Self {
            bytes,
            budget,
            trailer: Object::Null,
            table: Table::new(),
            scanned: OnceCell::new(),
            cipher: None,
            objects: RefCell::default(),
            containers: RefCell::default(),
            loads: Cell::new(0),
            limit: budget.inflation(bytes.len()),
            work: Cell::new(0),
            held: Cell::new(0),
        }
    }

    fn indexed(mut self, index: impl FnOnce(&Self) -> Result<(Table, Object)>) -> Result<Self> {
        (self.table, self.trailer) = index(&self)?;
        self.forget();
        self.cipher = Cipher::of(&self)?;
        self.forget();
        let is_whole = !self.page_tree().is_null();
        self.check()?;
        if is_whole {
            Ok(self)
        } else {
            Err(damaged("its pages cannot be found"))
        }
    }

    fn rebuilt(mut self) -> Result<Self> {
        // The objects inside containers can be listed only once those can be decrypted.
        (self.table, self.trailer) = (xref::scan(self.bytes), xref::find_trailer(&self)?);
        self.cipher = Cipher::of(&self)?;
        let found = (
            xref::with_contained(&self, &self.table)?,
            self.trailer.clone(),
        );
        self.cipher = None;
        self.indexed(|_| Ok(found))
    }

    /// Drops what was read before the file was fully known.
    fn forget(&mut self) {
        self.objects.get_mut().clear();
        self.containers.get_mut().clear();
        self.held.set(0);
    }

    pub fn page_tree(&self) -> Object {
        self.get(&self.get(&self.trailer, "Root"), "Pages")
    }

    pub fn start_page(&self) {
        self.work.set(0);
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(bytes));
        self.check()
    }

    pub fn hold(&self, bytes: usize) -> Result<()> {
        self.held.set(self.held.get().saturating_add(bytes));
        self.check()
    }

    /// Objects read as null once the budget is spent; this tells that from their being absent.
    pub fn check(&self) -> Result<()> {
        if self.work.get() > self.limit || self.held.get() / 2 > self.limit {
            return Err(inflated(self.limit));
        }
        self.budget
            .use_memory(Use::Parsing, self.work.get() + self.held.get())?;
        self.budget.tick()
    }

    pub fn get(&self, owner: &Object, key: impl AsRef<[u8]>) -> Object {
        self.resolve(owner.raw(key))
    }

    /// The first `N` items of an array, if they are numbers.
    pub fn numbers<const N: usize>(&self, owner: &Object, key: &str) -> Option<[f64; N]> {
        let array = self.get(owner, key);
        let numbers: Option<Vec<_>> = array
            .items()
            .get(..N)?
            .iter()
            .map(|item| self.resolve(item).number())
            .collect();
        numbers?.try_into().ok()
    }

    pub fn resolve(&self, object: &Object) -> Object {
        let &Object::Reference(id) = object else {
            return object.clone();
        };
        if let Some(known) = self.objects.borrow().get(&id) {
            return known.clone();
        }
        if self.loads.get() == MAX_NESTED_LOADS || self.spend(VALUE_BYTES).is_err() {
            return Object::Null;
        }
        self.loads.set(self.loads.get() + 1);
        let found = self
            .table
            .get(&id)
            .and_then(|entry| self.load(id, *entry).or_else(|| self.reload(id)));
        let found = self.resolve(&found.unwrap_or_default());
        self.loads.set(self.loads.get() - 1);
        if self.hold(VALUE_BYTES).is_ok() {
            self.objects.borrow_mut().insert(id, found.clone());
        }
        found
    }

    fn reload(&self, id: u32) -> Option<Object> {
        self.load(
            id,
            *self
                .scanned
                .get_or_init(|| xref::scan(self.bytes))
                .get(&id)?,
        )
    }

    fn load(&self, id: u32, entry: Entry) -> Option<Object> {
        match entry {
            Entry::Free => Some(Object::Null),
            Entry::At(offset) => self
                .object_at(offset as usize)
                .filter(|found| found.0 == id)
                .map(|found| found.1),
            Entry::Within(container) => {
                let container = self.container(container).ok()?;
                self.parse(&mut Lexer::new(&container.0, *container.1.get(&id)?))
            }
        }
    }

    /// Reads `12 0 obj` and what follows.
    pub fn object_at(&self, offset: usize) -> Option<(u32, Object)> {
        let mut lexer = Lexer::new(self.bytes, offset);
        let id = lexer
            .index()
            .zip(lexer.index())
            .filter(|_| lexer.eat(b"obj"));
        self.spend(lexer.at.saturating_sub(offset)).ok()?;
        let id = id.map(|(number, generation)| (number as u32, generation as u16))?;
        let mut object = self.parse(&mut lexer)?;
        if let Some(cipher) = &self.cipher {
            object = cipher.decrypt_strings(id, &object);
        }
        let end = lexer.at;
        if matches!(object, Object::Dictionary(_)) && lexer.eat(b"stream") {
            let endings: [&[u8]; 5] = [b"\r\n", b"\n", b"\r", b" \r\n", b" \n"];
            let ending = endings
                .iter()
                .find(|ending| self.bytes[lexer.at..].starts_with(ending));
            let start = lexer.at + ending.map_or(0, |ending| ending.len());
            object = Object::Stream(Rc::new(Stream {
                dictionary: object,
                id,
                start,
            }));
        }
        self.spend(lexer.at - end).ok()?;
        Some((id.0, object))
    }

    /// One value that is to be kept.
    pub fn parse(&self, lexer: &mut Lexer) -> Option<Object> {
        let start = lexer.at;
        let (mut value, items) = (lexer.value(), lexer.items);
        if let Some(Object::Number(id)) = value
            && lexer.index().is_some()
            && matches!(lexer.token(), Some(Token::Word(b"R")))
        {
            value = Some(Object::Reference(id as u32));
        }
        self.hold(lexer.at - start + items * VALUE_BYTES)
            .ok()
            .and(value)
    }

    pub fn container(&self, id: u32) -> Result<Rc<Container>> {
        if let Some(known) = self.containers.borrow().get(&id) {
            return Ok(known.clone());
        }
        let stream = self.resolve(&Object::Reference(id));
        if self.loads.get() == MAX_NESTED_LOADS {
            return Err(damaged("its objects contain each other"));
        }
        let (data, mut starts) = (self.data(&stream)?, HashMap::new());
        self.hold(data.len())?;
        let (first, mut lexer) = (
            self.get(&stream, "First").index().unwrap_or(0),
            Lexer::new(&data, 0),
        );
        while lexer.at < first
            && let Some((id, offset)) = lexer
                .index()
                .zip(lexer.index())
                .filter(|_| lexer.at <= first)
        {
            self.hold(VALUE_BYTES)?;
            starts.insert(id as u32, first.saturating_add(offset));
        }
        let container = Rc::new((data, starts));
        self.containers.borrow_mut().insert(id, container.clone());
        Ok(container)
    }

    /// A stream's data, decrypted and unpacked.
    pub fn data(&self, object: &Object) -> Result<Vec<u8>> {
        self.check()?;
        let Object::Stream(stream) = object else {
            return Err(damaged("a stream is missing"));
        };
        let rest = &self.bytes[stream.start..];
        let is_end = |&length: &usize| {
            rest.get(length..).is_some_and(|after| {
                after[..after.len().min(32)]
                    .trim_ascii_start()
                    .starts_with(b"endstream")
            })
        };
        let length = self
            .get(object, "Length")
            .index()
            .filter(is_end)
            .or_else(|| memmem::find(rest, b"endstream"));
        self.spend(length.unwrap_or(rest.len()))?;
        let mut data = rest[..length.ok_or_else(|| damaged("a stream has no end"))?].to_vec();
        if let Some(cipher) = &self.cipher {
            data = cipher.decrypt_stream(stream.id, data)?;
        }
        let (filters, settings) = (self.get(object, "Filter"), self.get(object, "DecodeParms"));
        for (index, name) in filters.one_or_more().iter().enumerate() {
            let settings = settings
                .one_or_more()
                .get(index)
                .map(|settings| self.resolve(settings))
                .unwrap_or_default();
            let (most, mut unpacked) = (self.limit.saturating_sub(self.work.get()), Vec::new());
            let outcome = filter::undo(
                self.resolve(name).name(),
                &settings,
                &data,
                most,
                &mut unpacked,
            );
            self.spend(unpacked.len() + VALUE_BYTES)?;
            self.budget.check()?;
            outcome?;
            data = filter::unpredict(unpacked, &settings)?;
        }
        Ok(data)
    }
}
