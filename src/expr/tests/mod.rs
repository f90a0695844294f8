mod ambient;
mod functions;
mod keys;
mod limits;
mod operators;
mod search;
mod stored;

use std::sync::Arc;

use super::datum::Datum;
use super::evaluate::Row;
use super::{Dialect, Filter, parser};
use crate::error::Result;
use crate::format::Layout;
use crate::value::{CodePage, Value};

const FIELDS: &str = "name,Character,6;ci,CICharacter,6;var,VarCharFox,6;wide,NChar,3;wider,NVarChar,5;raw,Raw,3;\
    blob,VarBinaryFox,4;id,GUID;flag,Logical;amount,Numeric,8,2;count,Numeric,6,0;small,ShortInt;n,Integer;\
    big,LongInt;real,Double,15;price,CurDouble,2;cash,Money;born,Date;clock,Time;stamp,TimeStamp;auto,AutoInc;\
    version,RowVersion;changed,ModTime;notes,Memo";

/// 2017-11-08, a Wednesday.
const DAY: i32 = 2_458_066;
/// 12:34:56.789.
const TIME_MS: u32 = 45_296_789;

fn layout_of(fields: &str) -> Arc<Layout> {
    Arc::new(Layout::parse(fields, CodePage::WESTERN).unwrap())
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

fn decimal(digits: &str) -> Value {
    Value::Decimal(digits.parse().unwrap())
}

/// A record of `FIELDS`.
struct Sample {
    layout: Arc<Layout>,
    record: Vec<u8>,
}

impl Sample {
    fn nulls() -> Self {
        let layout = layout_of(FIELDS);
        Self { record: layout.blank_record(), layout }
    }

    fn filled() -> Self {
        let values = [
            ("name", text("abc")),
            ("ci", text("aBC")),
            ("var", text("Zz")),
            ("wide", text("Ωж")),
            ("wider", text("für")),
            ("raw", Value::Bytes(vec![1, 0xAB, 3])),
            ("blob", Value::Bytes(vec![7, 0])),
            ("id", text("00112233-4455-6677-8899-aabbccddeeff")),
            ("flag", Value::Logical(true)),
            ("amount", decimal("1.5")),
            ("count", Value::Integer(12)),
            ("small", Value::Integer(-1)),
            ("n", Value::Integer(7)),
            ("big", Value::Integer(9_007_199_254_740_993)),
            ("real", Value::Double(1.5)),
            ("price", Value::Double(1.5)),
            ("cash", decimal("19.99")),
            ("born", Value::Date(DAY)),
            ("clock", Value::Time(TIME_MS)),
            ("stamp", Value::Timestamp { day: DAY, ms: TIME_MS }),
        ];
        values.into_iter().fold(Self::nulls(), |sample, (name, value)| sample.with(name, &value))
    }

    fn with(mut self, name: &str, value: &Value) -> Self {
        self.layout.set(&mut self.record, self.layout.find(name).unwrap(), value).unwrap();
        self
    }

    fn evaluate(&self, expression: &str) -> Result<Datum<'static>> {
        let dialect = Dialect { date_format: Some("MM/DD/CCYY".into()), ..Dialect::default() };
        let node = parser::parse(expression, &self.layout, &dialect)?.remove(0);
        let datum = Row { layout: &self.layout, record: &self.record, number: None }.evaluate(&node)?;
        assert!(
            datum.bytes().len() <= node.shape.width || node.shape.kind == super::tree::Kind::Unicode,
            "{expression}"
        );
        assert!(datum.bytes().len() >= node.shape.width || node.shape.varies || datum.is_null(), "{expression}");
        Ok(datum.into_owned())
    }

    fn passes(&self, filter: &str) -> Result<bool> {
        Filter::compile(filter, &self.layout)?.passes(&self.record)
    }

    fn assert_texts(&self, cases: &[(&str, &str)]) {
        for (expression, expected) in cases {
            let datum = self.evaluate(expression).unwrap();
            assert!(matches!(datum, Datum::Bytes(_)), "{expression}");
            assert_eq!(self.layout.code_page.decode(datum.bytes()), *expected, "{expression}");
        }
    }

    fn assert_numbers(&self, cases: &[(&str, f64)]) {
        for (expression, expected) in cases {
            let datum = self.evaluate(expression).unwrap();
            assert!(matches!(datum, Datum::Whole(_) | Datum::Number(_)), "{expression}");
            assert_eq!(datum.number(), *expected, "{expression}");
        }
    }

    /// `None` stands for NULL.
    fn assert_all(&self, expected: Option<bool>, expressions: &[&str]) {
        for expression in expressions {
            assert_eq!(self.evaluate(expression), Ok(expected.map_or(Datum::Null, Datum::Logical)), "{expression}");
        }
    }
}
