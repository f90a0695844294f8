//! Reads which functions of the library a program's file asks for.

use std::collections::BTreeSet;

use object::{BinaryFormat, File, NameOrOrdinal, Object};

/// Of all libraries together. A damaged table can list the same ones over and over.
const IMPORT_LIMIT: usize = 1 << 20;
const NAME_LIMIT: usize = 64;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Import {
    Name(String),
    Ordinal(u16),
}

pub struct Imports {
    pub library: &'static str,
    /// At the start, or delayed until the first call.
    pub linked: BTreeSet<Import>,
    /// Why some may be missing from `linked`.
    pub obstacle: Option<String>,
    /// Texts that look like the name of an export, as `GetProcAddress` and .NET need them.
    pub mentioned: BTreeSet<String>,
}

impl Imports {
    pub fn read(bytes: &[u8]) -> object::Result<Self> {
        let file = File::parse(bytes)?;
        let library = match file.format() {
            BinaryFormat::Elf => "libace.so",
            _ if is_managed(&file) => "ace32.dll or ace64.dll, as wide as its .NET process",
            _ if file.is_64() => "ace64.dll",
            _ => "ace32.dll",
        };
        let mentioned = names_in(bytes, 1).chain(names_in(bytes, 2)).collect();
        let mut found = Self { library, linked: BTreeSet::new(), obstacle: None, mentioned };
        match file.imports() {
            Err(error) => found.obstacle = Some(error.to_string()),
            Ok(mut imports) => {
                for import in imports.by_ref().take(IMPORT_LIMIT) {
                    match import {
                        Ok(import) => found.linked.extend(from_ace(&import, file.format())),
                        Err(error) => found.obstacle = Some(error.to_string()),
                    }
                }
                if imports.next().is_some() {
                    found.obstacle = Some(format!("it lists more than {IMPORT_LIMIT}"));
                }
            }
        }
        Ok(found)
    }
}

/// The header of such a file says 32 bits even if it runs at 64.
fn is_managed(file: &File) -> bool {
    matches!(file, File::Pe32(file) if file.data_directory(object::pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR).is_some())
}

fn from_ace(import: &object::Import, format: BinaryFormat) -> Option<Import> {
    let library = String::from_utf8_lossy(import.library()).to_lowercase();
    let file = library.rsplit(['\\', '/']).next().unwrap_or_default();
    let is_ace = matches!(file.split('.').next(), Some("ace32" | "ace64" | "libace"));
    match import.name() {
        NameOrOrdinal::Ordinal(ordinal) => is_ace.then_some(Import::Ordinal(ordinal)),
        NameOrOrdinal::Name(name) => {
            let name = String::from_utf8_lossy(name).into_owned();
            // A symbol without a version does not say whose it is.
            let is_unplaced = format == BinaryFormat::Elf && file.is_empty();
            (is_ace || is_unplaced && looks_like_export(&name)).then_some(Import::Name(name))
        }
    }
}

fn looks_like_export(name: &str) -> bool {
    name.starts_with("ads_") || name.strip_prefix("Ads").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// Whole words that end in NUL, with `width` bytes to a letter: ASCII, or the UTF-16 of Delphi since 2009.
fn names_in(bytes: &[u8], width: usize) -> impl Iterator<Item = String> {
    let letter = move |at: usize| {
        bytes.get(at..at + width).filter(|unit| unit[1..].iter().all(|high| *high == 0)).map(|unit| unit[0])
    };
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let starts =
        (0..bytes.len()).filter(move |&at| matches!(bytes[at], b'A' | b'a') && letter(at + width) == Some(b'd'));
    starts.filter_map(move |start| {
        let letters = (0..NAME_LIMIT).map_while(|index| letter(start + index * width).filter(is_in_word));
        let name: String = letters.map(char::from).collect();
        let follows_word = |back: usize| start.checked_sub(back).is_some_and(|at| is_in_word(&bytes[at]));
        // The end of an ASCII text, with its NUL, looks like one letter of UTF-16.
        let is_inside = follows_word(width) && (width == 1 || bytes[start - 1] == 0 && !follows_word(3));
        (!is_inside && letter(start + name.len() * width) == Some(0) && looks_like_export(&name)).then_some(name)
    })
}
