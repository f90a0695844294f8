//! The twelve bytes that start every page.

use crate::codes::DEUCE_DAMAGED_INDEX;
use crate::error::Error;
use crate::format::Source;
use crate::format::integers::{put, u16_at, u32_at};

/// What is wrong with a page. It becomes an error once the page is no longer borrowed from its file.
pub type Flaw = &'static str;

pub const NO_PAGE: u32 = u32::MAX;
pub const COUNT_AT: usize = 2;
pub const LEFT_AT: usize = 4;
pub const RIGHT_AT: usize = 8;
pub const LEAF_FLAG: u8 = 0x02;
const ROOT_FLAG: u8 = 0x01;
/// Visual FoxPro sets it on some pages, which read like any other.
const IGNORED_FLAG: u16 = 0x04;

pub const TOO_DEEP: Flaw = "it lies deeper than any tree reaches";
pub const BROKEN_LINK: Flaw = "it and its neighbour do not link to each other";
pub const OUT_OF_ORDER: Flaw = "its keys are out of order";

#[cold]
pub fn damaged(source: &impl Source, page: u32, flaw: &str) -> Error {
    Error::new(DEUCE_DAMAGED_INDEX, format!("{} is damaged at page {page}: {flaw}; reindex the table", source.name()))
}

/// Where a page stands in its level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub is_root: bool,
    pub left: u32,
    pub right: u32,
}

impl Place {
    pub const ROOT: Self = Self { is_root: true, left: NO_PAGE, right: NO_PAGE };
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Head {
    pub is_leaf: bool,
    pub count: usize,
    pub place: Place,
}

impl Head {
    #[inline]
    pub fn read(page: &[u8], is_root: bool) -> Result<Self, Flaw> {
        let flags = u16_at(page, 0) & !IGNORED_FLAG;
        let is_leaf = flags & u16::from(LEAF_FLAG) != 0;
        let count = usize::from(u16_at(page, COUNT_AT));
        let place = Place { is_root, left: u32_at(page, LEFT_AT), right: u32_at(page, RIGHT_AT) };
        if flags & !u16::from(LEAF_FLAG) != u16::from(is_root) {
            return Err(if is_root { "it is not marked as a root" } else { "it is not marked as an inner page" });
        }
        if is_root && place != Place::ROOT {
            return Err("it is a root with neighbours");
        }
        if count == 0 && !(is_root && is_leaf) {
            return Err("it has no entries");
        }
        Ok(Self { is_leaf, count, place })
    }
}

pub fn write_place(page: &mut [u8], place: Place) {
    page[0] = (page[0] & LEAF_FLAG) | if place.is_root { ROOT_FLAG } else { 0 };
    put(page, LEFT_AT, &place.left.to_le_bytes());
    put(page, RIGHT_AT, &place.right.to_le_bytes());
}

/// A free page is zero but for the next free page, which stands where a left neighbour would.
pub fn next_free_page(page: &[u8]) -> Result<u32, Flaw> {
    if u32_at(page, 0) != 0 || u32_at(page, RIGHT_AT) != 0 {
        return Err("it is in use and on the free list");
    }
    Ok(u32_at(page, LEFT_AT))
}

#[inline]
pub fn write_u16(bytes: &mut [u8], at: usize, value: usize) {
    put(bytes, at, &(value as u16).to_le_bytes());
}
