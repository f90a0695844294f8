//! The one type for values of several: the results of a CASE, or a column of a UNION.

use super::codes::SQL_WRONG_OPERAND;
use super::{Class, SqlType};
use crate::error::Result;
use crate::fail;
use crate::value::FieldType;

impl SqlType {
    /// Values of either type go through [`super::convert`] to become values of the result.
    pub fn unify(self, other: Self) -> Result<Self> {
        use Class::*;
        let (left, right) = (self.plain(), other.plain());
        let is_either = |kind| left.kind == kind || right.kind == kind;
        Ok(match (left.class(), right.class()) {
            _ if left == right => left,
            (_, Null) => left,
            (Null, _) => right,
            (Text, Text) => {
                let length = left.longest().max(right.longest());
                let joined = left.joined(right, length);
                Self { is_padded: left.is_padded && right.is_padded && !joined.kind.is_memo(), ..joined }
            }
            (Bytes, Bytes) => {
                let kind = if left.kind == right.kind { left } else { left.varying() };
                kind.with_length(left.longest().max(right.longest()))
            }
            (Logical | Integer, Logical | Integer) => {
                let widest = [FieldType::LongInt, FieldType::Integer].into_iter().find(|kind| is_either(*kind));
                Self::sized(widest.unwrap_or(FieldType::ShortInt), left.length.max(right.length))
            }
            (Logical | Integer | Decimal, Logical | Integer | Decimal) => {
                let decimals = left.decimals.max(right.decimals);
                match is_either(FieldType::Money) && decimals == Self::MONEY.decimals {
                    true => Self::MONEY,
                    false => {
                        Self::numeric(left.whole_digits().max(right.whole_digits()) + usize::from(decimals), decimals)
                    }
                }
            }
            (Double, Double) if left.kind == right.kind => Self { decimals: left.decimals.max(right.decimals), ..left },
            (Double, Double) => Self::DOUBLE,
            (Double, Logical | Integer | Decimal) => left,
            (Logical | Integer | Decimal, Double) => right,
            (Date | Timestamp, Date | Timestamp) => Self::TIMESTAMP,
            (Date | Time | Timestamp | Guid, Text) | (Guid, Bytes) if right.may_be_literal() => left,
            (Text, Date | Time | Timestamp | Guid) | (Bytes, Guid) if left.may_be_literal() => right,
            _ => fail!(SQL_WRONG_OPERAND, "{self} and {other} have no common type"),
        })
    }

    /// Only the text of a literal or a parameter becomes a date unasked.
    fn may_be_literal(&self) -> bool {
        self.collation.authority == super::Authority::Literal
    }

    /// A text that can hold the characters of both.
    pub fn joined(self, other: Self, length: usize) -> Self {
        let is_fixed = |it: &Self| it.varying().kind != it.kind;
        let collation = self.collation.blended(other.collation);
        let is_unicode = self.is_unicode() || other.is_unicode();
        let kind = match (is_unicode, is_fixed(&self) && is_fixed(&other)) {
            (true, true) => FieldType::NChar,
            (true, false) => FieldType::NVarChar,
            (false, true) if collation.ignores_case => FieldType::CiCharacter,
            (false, true) => FieldType::Character,
            (false, false) => FieldType::VarChar,
        };
        Self { collation, ..Self::of(kind) }.with_length(length)
    }
}
