//! The alphabetical order of a language, as keys that compare by their bytes.
//!
//! Index files hold these keys, so a name must give the same ones in every release. Cargo.toml pins the collator and
//! its data for that reason. A later order needs a new name.

use icu_collator::options::{CollatorOptions, Strength};
use icu_collator::{Collator, CollatorBorrowed};
use icu_locale_core::Locale;

/// Ends the weights of the base letters. Those of accents and case follow.
const LEVEL_SEPARATOR: u8 = 1;
const IGNORES_CASE: &str = "_ADS_CI";
const NEUTRAL: &str = "ROOT";

/// The first word of the vendor's names for Visual FoxPro's collations, and the nearest locale.
const FOXPRO_ORDERS: [(&str, &str); 15] = [
    ("CZECH", "cs"),
    ("DUTCH", "nl"),
    ("GENERAL", "und"),
    ("GERMAN", "de-u-co-phonebk"),
    ("GREEK", "el"),
    ("HUNGARY", "hu"),
    ("ICELAND", "is"),
    ("NORDAN", "da"),
    ("POLISH", "pl"),
    ("RUSSIAN", "ru"),
    ("SLOVAK", "sk"),
    ("SPANISH", "es-u-co-trad"),
    ("SWEFIN", "sv"),
    ("TURKISH", "tr"),
    ("UNIQWT", "und"),
];

pub struct NationalOrder {
    collator: CollatorBorrowed<'static>,
}

impl NationalOrder {
    /// `name` is like `sv`, `sv_SE`, `sv_SE_ADS_CI`, `root` or `SWEFIN_VFP_CI_AS_1252`, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        let (locale, ignores_case) = match name.split_once("_VFP_") {
            Some((word, rest)) => (FOXPRO_ORDERS.iter().find(|it| it.0 == word)?.1.into(), rest.starts_with("CI_")),
            None => (locale_of(name.trim_end_matches(IGNORES_CASE))?, name.ends_with(IGNORES_CASE)),
        };
        let mut options = CollatorOptions::default();
        options.strength = Some(if ignores_case { Strength::Secondary } else { Strength::Tertiary });
        let collator = Collator::try_new(Locale::try_from_str(&locale).ok()?.into(), options).ok()?;
        Some(Self { collator })
    }

    /// Room for the base letters of any script, and for the accents and case of most texts.
    pub fn key_length(characters: usize) -> usize {
        3 * characters + 8
    }

    /// Trailing spaces do not count. A key has no zero byte, and is cut at `limit`.
    pub fn key(&self, text: &str, limit: usize) -> Vec<u8> {
        let mut key = Vec::new();
        let Ok(()) = self.collator.write_sort_key_to(text.trim_end_matches(' '), &mut key);
        key.truncate(limit);
        key
    }

    /// How much of a key it shares with those of all texts that start with the same base letters.
    pub fn base_length(key: &[u8]) -> usize {
        key.iter().position(|byte| *byte == LEVEL_SEPARATOR).unwrap_or(key.len())
    }
}

fn locale_of(name: &str) -> Option<String> {
    let is_code = |code: &str| matches!(code.len(), 2 | 3) && code.bytes().all(|byte| byte.is_ascii_alphabetic());
    match name.split_once('_') {
        None if name == NEUTRAL => Some("und".into()),
        None => is_code(name).then(|| name.into()),
        Some((language, region)) => (is_code(language) && is_code(region)).then(|| format!("{language}-{region}")),
    }
}
