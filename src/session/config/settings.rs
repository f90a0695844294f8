//! The engine's settings: `[SETTINGS]` in `ads.ini`, overridden by `DEUCE_*` variables.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use super::Environment;
use super::ini::{self, Entry};
use crate::codes::DEUCE_BAD_SETTING;
use crate::error::Result;
use crate::fail;
use crate::os::Os;
use crate::os::paths::{folder_of, resolve};
use crate::storage::{Durability, QueueFailure, QueueKeys, Settings};
use crate::value::CodePage;

const CACHE_LIMIT_MB: u64 = if cfg!(target_pointer_width = "64") { 1 << 20 } else { 1024 };
const SQL_MEMORY_KB: RangeInclusive<u64> = 16..=1 << 20;
const RETENTION_LIMIT_HOURS: u64 = 24 * 3660;
const RETENTION_LIMIT_MB: u64 = 1 << 24;
const FILE_LIMIT_KB: u64 = 1 << 20;
const CODE_PAGES: &str = "one of 1250 to 1257, 437, 720, 737, 775, 850, 852, 855, 857, 862, 866";
/// Writers apply the cap as they fill a segment, so it must hold several.
const SEGMENTS_IN_CAP: u64 = 8;
/// No file is named by this many hexadecimal digits alone.
const KEY_LIKE_DIGITS: usize = 48;

type Setter = fn(&mut Settings, &Entry) -> Result<()>;

const SETTERS: [(&str, Setter); 15] = [
    ("durability", |settings, entry| {
        let choices = [("full", Some(Durability::Full)), ("normal", Some(Durability::Normal)), ("auto", None)];
        entry.choice(&choices).map(|choice| settings.durability = choice)
    }),
    ("on_queue_failure", |settings, entry| {
        let choices = [("mark", QueueFailure::Mark), ("fail", QueueFailure::Fail)];
        entry.choice(&choices).map(|choice| settings.on_queue_failure = choice)
    }),
    ("share_mode", |settings, entry| {
        let is_auto = entry.text()?.eq_ignore_ascii_case("auto");
        let flag = if is_auto { Ok(None) } else { entry.flag().map(Some) };
        flag.map(|flag| settings.share_mode = flag).map_err(|_| entry.wrong_value("one of yes, no, auto"))
    }),
    ("foreign_writers", |settings, entry| entry.flag().map(|flag| settings.foreign_writers = flag)),
    ("cache_mb", |settings, entry| {
        entry.number(1..=CACHE_LIMIT_MB).map(|mb| settings.cache_bytes = (mb << 20) as usize)
    }),
    ("sql_memory_kb", |settings, entry| {
        entry.number(SQL_MEMORY_KB).map(|kb| settings.sql_memory_bytes = (kb << 10) as usize)
    }),
    ("ansi_code_page", |settings, entry| code_page(entry).map(|page| settings.ansi = page)),
    ("oem_code_page", |settings, entry| code_page(entry).map(|page| settings.oem = page)),
    ("retention_hours", |settings, entry| {
        entry.number(0..=RETENTION_LIMIT_HOURS).map(|hours| settings.retention = Duration::from_hours(hours))
    }),
    ("retention_mb", |settings, entry| {
        entry.number(0..=RETENTION_LIMIT_MB).map(|mb| settings.retention_bytes = mb << 20)
    }),
    ("queue_segment_kb", |settings, entry| file_size(entry).map(|bytes| settings.queue_segment_bytes = bytes)),
    ("queue_cap_mb", |settings, entry| {
        entry.number(0..=RETENTION_LIMIT_MB).map(|mb| settings.queue_cap_bytes = (mb > 0).then_some(mb << 20))
    }),
    ("queue_key_file", |settings, entry| key_file(entry).map(|keys| settings.queue_keys = keys)),
    ("checkpoint_kb", |settings, entry| file_size(entry).map(|bytes| settings.checkpoint_bytes = bytes)),
    ("error_log_kb", |settings, entry| file_size(entry).map(|bytes| settings.error_log_bytes = bytes)),
];

pub fn load_settings(os: &dyn Os) -> Result<Settings> {
    load_settings_in(os, &Environment::of_process())
}

pub fn load_settings_in(os: &dyn Os, environment: &Environment) -> Result<Settings> {
    let mut settings = Settings::default();
    let system_page = |number: u32| number.try_into().ok().and_then(CodePage::from_number);
    if let Some([ansi, oem]) = environment.code_pages {
        settings.ansi = system_page(ansi).unwrap_or(settings.ansi);
        settings.oem = system_page(oem).unwrap_or(settings.oem);
    }
    let ini_path = environment.find(os, &["ads.ini"]);
    let entries = match &ini_path {
        Some(path) => ini::read(os, path, settings.ansi)?,
        None => Vec::new(),
    };
    for (index, entry) in entries.iter().enumerate() {
        if entry.name() == "queue_key" {
            return Err(entry.error("a key does not belong in this file; set queue_key_file, or DEUCE_QUEUE_KEY"));
        }
        // Every other key is the vendor's, unless it is a letter or two from one of ours.
        let is_settings = entry.section == "settings";
        let slips = |name: &str| strsim::osa_distance(name, &entry.name());
        match SETTERS.iter().min_by_key(|(name, _)| slips(name)).map(|(name, set)| (slips(name), name, set)) {
            Some((0, _, set)) if is_settings => {
                entry.refuse_conflict(&entries[..index]).and_then(|()| set(&mut settings, entry))?
            }
            Some((0, ..)) if strsim::osa_distance(&entry.section, "settings") <= 2 || entry.section.is_empty() => {
                return Err(entry.error(format!("{} belongs under the heading [SETTINGS]", entry.key)));
            }
            Some((1 | 2, name, _)) if is_settings => {
                return Err(entry.error(format!("{} is unknown; is it meant to be {name}?", entry.key)));
            }
            _ => {}
        }
    }
    anchor_key_file(os, &mut settings, ini_path.as_deref().map_or(Path::new(""), folder_of));
    for (key, set) in SETTERS {
        let name = variable_for(key);
        if let Some(value) = environment.variable(&name) {
            set(&mut settings, &Entry::from_variable(&name, key, &value.to_string_lossy()))?;
        }
    }
    for (key, number) in
        ["ansi_code_page", "oem_code_page"].into_iter().zip(environment.code_pages.into_iter().flatten())
    {
        let is_in_file = entries.iter().any(|entry| entry.section == "settings" && entry.name() == key);
        if system_page(number).is_none() && !is_in_file && environment.variable(&variable_for(key)).is_none() {
            fail!(
                DEUCE_BAD_SETTING,
                "Windows uses code page {number}, which Deuce lacks; set {key} in ads.ini to {CODE_PAGES}"
            );
        }
    }
    anchor_key_file(os, &mut settings, Path::new(""));
    if let Some(text) = environment.variable("DEUCE_QUEUE_KEY") {
        settings.queue_keys = QueueKeys::Text(text.to_string_lossy().into_owned().into());
    }
    if let Some(cap) = settings.queue_cap_bytes {
        settings.queue_segment_bytes = settings.queue_segment_bytes.min(cap / SEGMENTS_IN_CAP);
        settings.retention_bytes = settings.retention_bytes.min(cap);
    }
    Ok(settings)
}

fn key_file(entry: &Entry) -> Result<QueueKeys> {
    match entry.text()? {
        "" => Ok(QueueKeys::None),
        // As a path, it would be shown in errors.
        text if text.bytes().take_while(u8::is_ascii_hexdigit).count() >= KEY_LIKE_DIGITS => {
            Err(entry.error("this looks like a key; give the name of a file that holds it"))
        }
        text => Ok(QueueKeys::File(text.into())),
    }
}

/// The program may change its folder before the file is read.
fn anchor_key_file(os: &dyn Os, settings: &mut Settings, folder: &Path) {
    if let QueueKeys::File(path) = &mut settings.queue_keys {
        *path = resolve(os, folder, &path.to_string_lossy());
    }
}

fn variable_for(key: &str) -> String {
    format!("DEUCE_{}", key.to_uppercase())
}

fn file_size(entry: &Entry) -> Result<u64> {
    entry.number(1..=FILE_LIMIT_KB).map(|kb| kb << 10)
}

fn code_page(entry: &Entry) -> Result<CodePage> {
    let page = entry.text()?.parse().ok().and_then(CodePage::from_number);
    page.ok_or_else(|| entry.wrong_value(CODE_PAGES))
}
