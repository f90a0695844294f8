//! The bytes of the `.add` and `.am`: a table of objects, and one JSON object for each.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::{Dictionary, Object, kind};
use crate::codes::{AE_DD_REQUEST_NOT_COMPLETED, AE_INVALID_DICTIONARY_FILE};
use crate::error::{Error, Result};
use crate::fail;

/// For each of the two files.
pub const FILE_LIMIT_BYTES: u64 = 64 << 20;

const SIGNATURE: &[u8] = b"Advantage Table";
pub const VENDOR_SIGNATURE: &[u8] = b"ADS Data Dictionary\0";
/// While a dictionary is being turned from the vendor's format into ours, or back.
pub const UNFINISHED_SIGNATURE: &[u8] = b"Deuce is converting\0";
const COUNT_AT: usize = 0x18;
const HEADER_LENGTH_AT: usize = 0x20;
const RECORD_LENGTH_AT: usize = 0x24;
const DESCRIPTORS_AT: usize = 400;
const DESCRIPTOR_LENGTH: usize = 200;
const DESCRIPTOR_TYPE_AT: usize = 129;
const DESCRIPTOR_OFFSET_AT: usize = 131;
const DESCRIPTOR_SIZE_AT: usize = 135;
const HEADER_LENGTH: usize = 1600;
const RECORD_LENGTH: usize = 342;
const LIVE: u8 = 4;
const BLOCK_LENGTH: usize = 256;
const NEXT_BLOCK_AT: usize = 20;

struct Column {
    name: &'static str,
    field_type: usize,
    offset: usize,
    size: usize,
}

const ID: Column = Column { name: "OBJ_ID", field_type: 11, offset: 5, size: 4 };
const PARENT: Column = Column { name: "PARENT_ID", field_type: 11, offset: 9, size: 4 };
const KIND: Column = Column { name: "OBJ_TYPE", field_type: 4, offset: 13, size: 20 };
const NAME: Column = Column { name: "OBJ_NAME", field_type: 4, offset: 33, size: 200 };
const KEY: Column = Column { name: "OBJ_KEY", field_type: 4, offset: 233, size: 100 };
const DATA: Column = Column { name: "OBJ_DATA", field_type: 5, offset: 333, size: 9 };

impl Column {
    /// A text that the column cannot hold exactly is stored in the JSON, under the column's name.
    fn write_text(&self, record: &mut [u8], data: &mut Map<String, Json>, text: &str) {
        let cell = &mut record[self.offset..][..self.size];
        cell.fill(b' ');
        if text.len() <= self.size && !text.ends_with([' ', '\0']) {
            cell[..text.len()].copy_from_slice(text.as_bytes());
        } else {
            data.insert(self.name.to_owned(), text.into());
        }
    }

    fn read_text(&self, record: &[u8], data: &mut Map<String, Json>) -> String {
        match data.remove(self.name) {
            Some(Json::String(whole)) => whole,
            _ => text_of(&record[self.offset..][..self.size]).trim_end_matches([' ', '\0']).to_owned(),
        }
    }
}

impl Dictionary {
    /// `name` is for messages. Bytes beyond what the headers count are ignored.
    pub fn decode(name: &str, add: &[u8], am: &[u8]) -> Result<Self> {
        let read = || {
            let mut dictionary = Self { objects: read_objects(add, am)? };
            dictionary.check_format()?;
            dictionary.record_format();
            dictionary.number_tables()?;
            Ok(dictionary)
        };
        read().map_err(|error: Error| error.within(name))
    }

    /// Refuses a file that starts as no dictionary of ours does.
    pub fn recognize(name: &str, start_of_add: &[u8]) -> Result<()> {
        check_header(start_of_add).map_err(|error| error.within(name))
    }

    /// The `.add` and the `.am`.
    pub fn encode(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        self.encode_after(BLOCK_LENGTH)
    }

    /// Like `encode`, but no object's data lies in the first `reserved` bytes of the `.am`.
    pub fn encode_after(&self, reserved: usize) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut add = header(self.objects.len());
        let mut am = vec![0; reserved.next_multiple_of(BLOCK_LENGTH)];
        for (index, object) in self.objects.iter().enumerate() {
            let mut record = [0; RECORD_LENGTH];
            let mut data = object.data.clone();
            record[0] = LIVE;
            put_word(&mut record, ID.offset, index + 1);
            put_word(&mut record, PARENT.offset, self.parent_number(object));
            KIND.write_text(&mut record, &mut data, &object.kind);
            NAME.write_text(&mut record, &mut data, &object.name);
            KEY.write_text(&mut record, &mut data, &object.key);
            let json = Json::Object(data).to_string();
            put_word(&mut record, DATA.offset, am.len() / BLOCK_LENGTH);
            put_word(&mut record, DATA.offset + 4, json.len());
            add.extend_from_slice(&record);
            am.extend_from_slice(json.as_bytes());
            am.resize(am.len().next_multiple_of(BLOCK_LENGTH), 0);
            if add.len().max(am.len()) as u64 > FILE_LIMIT_BYTES {
                fail!(AE_DD_REQUEST_NOT_COMPLETED, "the dictionary would pass its limit of {FILE_LIMIT_BYTES} bytes");
            }
        }
        let next_block = am.len() / BLOCK_LENGTH;
        put_word(&mut am, NEXT_BLOCK_AT, next_block);
        Ok((add, am))
    }

    fn parent_number(&self, object: &Object) -> usize {
        if object.kind != kind::ARTICLE && object.kind != kind::SUBSCRIPTION {
            return 0;
        }
        self.objects.iter().position(|other| other.is(kind::PUBLICATION, &object.key)).map_or(0, |index| index + 1)
    }
}

fn header(count: usize) -> Vec<u8> {
    let mut header = vec![0; HEADER_LENGTH];
    header[..SIGNATURE.len()].copy_from_slice(SIGNATURE);
    put_word(&mut header, COUNT_AT, count);
    put_word(&mut header, HEADER_LENGTH_AT, HEADER_LENGTH);
    put_word(&mut header, RECORD_LENGTH_AT, RECORD_LENGTH);
    let descriptors = header[DESCRIPTORS_AT..].chunks_exact_mut(DESCRIPTOR_LENGTH);
    for (descriptor, column) in descriptors.zip([ID, PARENT, KIND, NAME, KEY, DATA]) {
        descriptor[..column.name.len()].copy_from_slice(column.name.as_bytes());
        put_word(descriptor, DESCRIPTOR_TYPE_AT, column.field_type);
        put_word(descriptor, DESCRIPTOR_OFFSET_AT, column.offset);
        put_word(descriptor, DESCRIPTOR_SIZE_AT, column.size);
    }
    header
}

fn check_header(add: &[u8]) -> Result<()> {
    if add.starts_with(VENDOR_SIGNATURE) {
        fail!(
            AE_INVALID_DICTIONARY_FILE,
            "this dictionary is in the format of Advantage Database Server, which must be converted once: \
             run `deuce import` on it"
        );
    }
    if add.starts_with(UNFINISHED_SIGNATURE) {
        fail!(
            AE_INVALID_DICTIONARY_FILE,
            "`deuce import` or `deuce leave` is at work on this dictionary; if it was interrupted, run it again"
        );
    }
    let is_ours = add.len() >= HEADER_LENGTH
        && add.starts_with(SIGNATURE)
        && word(add, HEADER_LENGTH_AT) == HEADER_LENGTH
        && word(add, RECORD_LENGTH_AT) == RECORD_LENGTH
        && add[DESCRIPTORS_AT..].starts_with(ID.name.as_bytes());
    if !is_ours {
        fail!(AE_INVALID_DICTIONARY_FILE, "the file is not a data dictionary");
    }
    Ok(())
}

fn read_objects(add: &[u8], am: &[u8]) -> Result<Vec<Object>> {
    check_header(add)?;
    let count = word(add, COUNT_AT);
    let records = add[HEADER_LENGTH..].chunks_exact(RECORD_LENGTH);
    if records.len() < count {
        fail!(
            AE_INVALID_DICTIONARY_FILE,
            "the dictionary is damaged: it holds {} of its {count} objects",
            records.len()
        );
    }
    // Records that share their data would otherwise multiply the memory that a small file needs.
    let mut unclaimed_bytes = am.len();
    let live = records.take(count).enumerate().filter(|(_, record)| record[0] == LIVE);
    live.map(|(index, record)| {
        read_object(record, am, &mut unclaimed_bytes).map_err(|cause| {
            let text = format!("the dictionary is damaged: the data of object {} {cause}", index + 1);
            Error::new(AE_INVALID_DICTIONARY_FILE, text)
        })
    })
    .collect()
}

fn read_object(record: &[u8], am: &[u8], unclaimed_bytes: &mut usize) -> Result<Object, &'static str> {
    let (block, length) = (word(record, DATA.offset), word(record, DATA.offset + 4));
    let mut data = Map::new();
    if length > 0 {
        let stored = block.checked_mul(BLOCK_LENGTH).and_then(|start| am.get(start..)?.get(..length));
        let stored = stored.ok_or("lies outside the .am file")?;
        *unclaimed_bytes = unclaimed_bytes.checked_sub(length).ok_or("overlaps that of another")?;
        // The parser's own message is left out, since it may quote a password.
        data = serde_json::from_str(&text_of(stored)).map_err(|_| "is not a JSON object")?;
    }
    let [kind, name, key] = [KIND, NAME, KEY].map(|column| column.read_text(record, &mut data));
    Ok(Object { kind, name, key, data })
}

/// OpenADS stores whatever bytes its caller gave, so what is not UTF-8 is taken as ANSI.
fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

fn word(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]) as usize
}

fn put_word(bytes: &mut [u8], at: usize, value: usize) {
    bytes[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
}
