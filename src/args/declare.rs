//! How arguments and options are declared.

pub trait Arguments: serde::de::DeserializeOwned {
    const DECLARED: &'static [Arg];
}

#[derive(Clone, Copy)]
pub enum Type {
    /// Passed on untrimmed, since a name with spaces around it may exist.
    Path,
    /// An id or a URL: trimmed.
    Word,
    /// The caller's own text: never trimmed.
    Payload {
        may_be_empty: bool,
    },
    Flag,
    Count {
        min: u64,
        max: u64,
    },
    Number,
    /// The values, and other tools' words for them.
    Choice(
        &'static [&'static str],
        &'static [(&'static str, &'static str)],
    ),
    /// A permission mode, as text or as its digits.
    Mode,
    /// Text, or a number taken as its digits.
    TextOrNumber,
    /// Any JSON, `null` included. A dialect that cannot say so offers `<name>_json`, a string, instead.
    Json,
    /// Objects with these arguments.
    List(&'static [Arg]),
    Strings,
    /// An object that the handler reads for itself.
    Object,
    /// An object of these options, or `true` for none of them.
    Switch(&'static [Arg]),
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub name: &'static str,
    pub(super) about: &'static str,
    pub(super) kind: Type,
    pub(super) required: bool,
    /// Accepted, but not advertised. Case, `_` and `-` never matter.
    pub(super) aliases: &'static [&'static str],
}

impl Arg {
    pub const PATH: Self = Self::of(Type::Path);
    pub const WORD: Self = Self::of(Type::Word);
    pub const PAYLOAD: Self = Self::of(Type::Payload {
        may_be_empty: false,
    });
    pub const ANY_TEXT: Self = Self::of(Type::Payload { may_be_empty: true });
    pub const FLAG: Self = Self::of(Type::Flag);
    pub const JSON: Self = Self::of(Type::Json);
    pub const POSITIVE: Self = Self::count(1, UNBOUNDED);

    pub const fn of(kind: Type) -> Self {
        Self {
            name: "",
            about: "",
            kind,
            required: false,
            aliases: &[],
        }
    }

    pub const fn count(min: u64, max: u64) -> Self {
        Self::of(Type::Count { min, max })
    }

    pub const fn choice(values: &'static [&'static str]) -> Self {
        Self::of(Type::Choice(values, &[]))
    }

    pub const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn is_path(&self) -> bool {
        matches!(self.kind, Type::Path)
    }

    /// Used by [`arguments!`]. An argument with no description is not advertised.
    pub const fn field(self, name: &'static str, about: &'static str, rust_type: &str) -> Self {
        let name = if let [b'r', b'#', ..] = name.as_bytes() {
            name.split_at(2).1
        } else {
            name
        };
        let required = !matches!(
            rust_type.as_bytes(),
            [b'O', b'p', b't', b'i', b'o', b'n', ..]
        );
        Self {
            name,
            about: about.trim_ascii(),
            required,
            ..self
        }
    }
}

/// The largest whole number that JavaScript holds exactly.
pub const UNBOUNDED: u64 = (1 << 53) - 1;

/// Declares a struct of arguments. A field's doc comment is what a model reads, and an `Option` makes it optional.
macro_rules! arguments {
    (
        $(#[doc = $doc:literal])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $about:literal])* $field:ident: $type:ty = $arg:expr,)*
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(serde::Deserialize)]
        $visibility struct $name {
            $($visibility $field: $type,)*
        }

        impl $crate::args::Arguments for $name {
            const DECLARED: &'static [$crate::args::Arg] =
                &[$($arg.field(stringify!($field), concat!($($about,)* ""), stringify!($type)),)*];
        }
    };
}
pub(crate) use arguments;

/// Declares the options of a class. They are read as arguments are, and their doc comments go into `index.d.ts`.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field:ident: $type:ty = $arg:expr,)*
        }
    ) => {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[schemars(rename_all = "camelCase")]
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $visibility $field: $type,)*
        }

        impl $crate::args::Arguments for $name {
            const DECLARED: &'static [$crate::args::Arg] =
                &[$($arg.field(stringify!($field), "", stringify!($type)),)*];
        }
    };
}
pub(crate) use options;

/// How an option of [`Type::Switch`] is written, for its schema.
#[derive(schemars::JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Switch<T> {
    Flag(bool),
    Options(T),
}
