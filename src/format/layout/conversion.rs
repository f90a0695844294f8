//! The fields that a table of another format needs, to hold the records of this one.

use super::xbase::VARIABLE_LIMIT;
use super::{Layout, MONEY_DECIMALS, NUMERIC_LIMIT};
use crate::error::Result;
use crate::format::{TableFormat, dbf};
use crate::value::FieldType::{self, *};
use crate::value::{CodePage, DbfTraits, Field};

/// A double has no more digits that mean anything.
const DOUBLE_DIGITS: u16 = 15;
const USUAL_NUMBER_WIDTH: usize = 20;

/// The type, size and decimals that stand in for a field, unless `format` keeps it as it is. Clipper and FoxPro
/// tables get the standard types wherever one will do, so that those programs can read them.
fn substitute(field: &Field, format: TableFormat) -> Option<(FieldType, usize, u16)> {
    let fixed = |kind: FieldType| (kind, kind.fixed_size().unwrap_or_default(), 0);
    let length = field.declared_length();
    Some(match (field.kind, format) {
        (_, TableFormat::Adt) => return None,
        (CiCharacter | ObsoleteVarChar, _) => (Character, length, 0),
        (Time, _) => (Character, "12:34:56.789".len(), 0),
        (Raw, _) => fixed(Binary),
        (VarChar, TableFormat::Vfp) if length > VARIABLE_LIMIT => fixed(Memo),
        (VarBinary, TableFormat::Vfp) if length > VARIABLE_LIMIT => fixed(Binary),
        (ShortInt, TableFormat::Vfp) => fixed(Integer),
        (RowVersion, TableFormat::Vfp) => fixed(LongInt),
        (ModTime, TableFormat::Vfp) => fixed(Timestamp),
        (CurDouble, TableFormat::Vfp) => (Double, field.size, field.decimals),
        (_, TableFormat::Vfp) => return None,
        (VarChar, _) => (Character, length, 0),
        (VarBinary, _) => fixed(Binary),
        (Date, _) => fixed(Date),
        (Timestamp | ModTime, _) => (Character, "2000-12-31 12:34:56.789".len(), 0),
        (Guid, _) => (Character, "00112233-4455-6677-8899-aabbccddeeff".len(), 0),
        (ShortInt, _) => (Numeric, "-32768".len(), 0),
        (Integer | AutoInc, _) => (Numeric, "-2147483648".len(), 0),
        (LongInt | RowVersion, _) => (Numeric, USUAL_NUMBER_WIDTH, 0),
        (Money, _) => (Numeric, USUAL_NUMBER_WIDTH + 1, MONEY_DECIMALS),
        (Double | CurDouble, _) => {
            let decimals = field.decimals.min(DOUBLE_DIGITS);
            (Numeric, usize::from(DOUBLE_DIGITS + 1 + decimals).clamp(USUAL_NUMBER_WIDTH, NUMERIC_LIMIT), decimals)
        }
        _ => return None,
    })
}

impl Layout {
    /// Its fields stand in the same order. One whose name a DBF cannot have is named by its number, as `FIELD7`.
    pub fn converted(&self, format: TableFormat, code_page: CodePage) -> Result<Self> {
        let fields = self.fields.iter().enumerate().map(|(position, old)| {
            let mut field = match substitute(old, format) {
                Some((kind, size, decimals)) => {
                    Field { kind, size, decimals, dbf: DbfTraits::default(), ..old.clone() }
                }
                None => old.clone(),
            };
            if format.is_dbf() && !dbf::is_field_name(&field.name) {
                field.name = format!("FIELD{}", position + 1);
            }
            let may_be_null = if self.format.is_adt() { field.kind != AutoInc } else { old.dbf.null_bit.is_some() };
            field.dbf.null_bit = (format == TableFormat::Vfp && may_be_null).then_some(0);
            field
        });
        Self::of(fields.collect(), code_page, format)
    }
}
