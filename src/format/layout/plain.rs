//! Fields of the commonest types in their usual forms, which are alike in every format.
//!
//! Each gives `None` for a field of another type, for NULL, and for any unusual content. `read.rs` knows them all.

use super::{NULL_DOUBLE, xbase};
use crate::value::{Field, FieldType};

/// So many always fit 63 bits.
const PLAIN_DIGITS: usize = 18;

impl Field {
    #[inline(always)]
    fn bytes_if<'r>(&self, is_of_type: bool, record: &'r [u8]) -> Option<&'r [u8]> {
        if is_of_type && !xbase::is_set(record, self.dbf.null_bit) { record.get(self.range()) } else { None }
    }

    #[inline(always)]
    pub fn plain_integer(&self, record: &[u8]) -> Option<i32> {
        let bytes = self.bytes_if(self.kind == FieldType::Integer, record)?;
        Some(i32::from_le_bytes(bytes.try_into().ok()?)).filter(|number| *number != i32::MIN)
    }

    #[inline(always)]
    pub fn plain_double_bits(&self, record: &[u8]) -> Option<u64> {
        let bytes = self.bytes_if(matches!(self.kind, FieldType::Double | FieldType::CurDouble), record)?;
        bytes.try_into().ok().filter(|bytes| *bytes != NULL_DOUBLE).map(u64::from_le_bytes)
    }

    /// With its padding.
    #[inline(always)]
    pub fn plain_text<'r>(&self, record: &'r [u8]) -> Option<&'r [u8]> {
        let bytes = self.bytes_if(matches!(self.kind, FieldType::Character | FieldType::CiCharacter), record)?;
        (*bytes.first()? != 0).then_some(bytes)
    }

    /// The digits and the number of decimals of a Numeric: spaces, perhaps a minus, and digits with perhaps a point.
    #[inline]
    pub fn plain_number(&self, record: &[u8]) -> Option<(i64, u32)> {
        let bytes = self.bytes_if(self.kind == FieldType::Numeric, record)?;
        let signed = &bytes[bytes.iter().position(|byte| *byte != b' ')?..];
        let text = signed.strip_prefix(b"-").unwrap_or(signed);
        if text.len() > PLAIN_DIGITS || !text.last()?.is_ascii_digit() {
            return None;
        }
        let (mut digits, mut scale) = (0, 0);
        for (place, byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
                b'.' if scale == 0 => scale = (text.len() - place - 1) as u32,
                _ => return None,
            }
        }
        Some((if text.len() < signed.len() { -digits } else { digits }, scale))
    }
}

#[test]
fn a_plain_number_is_the_one_that_its_text_gives() {
    use crate::value::Value;

    let (mut random, mut plain_count) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let size = random.usize(1..=22);
        let letters = &b"0123456789012345678901234567890123456789..- +*e"[..];
        let digits: String = (0..random.usize(..=size)).map(|_| *random.choice(letters).unwrap() as char).collect();
        let text =
            format!("{:>size$}", if random.bool() && digits.len() < size { format!("-{digits}") } else { digits });
        let field =
            Field { name: "n".into(), kind: FieldType::Numeric, offset: 0, size, decimals: 0, dbf: Default::default() };
        if let Some((digits, scale)) = field.plain_number(text.as_bytes()) {
            let expected = Value::Text(text.clone()).to_decimal().unwrap();
            assert_eq!((i128::from(digits), scale), (expected.mantissa(), expected.scale()), "{text:?}");
            plain_count += 1;
        }
    }
    assert!(plain_count > 2_000);
}
