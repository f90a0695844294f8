use rust_decimal::Decimal;

use super::lexer::{Escape, Kind, Lexer, Symbol};
use super::parse;
use crate::error::Result;
use crate::value::Value;

fn kinds(text: &str) -> Result<Vec<Kind<'_>>> {
    let mut lexer = Lexer::new(text)?;
    let tokens = std::iter::repeat_with(|| lexer.next_token().map(|token| token.kind));
    tokens.take_while(|kind| *kind != Ok(Kind::End)).collect()
}

#[test]
fn every_kind_of_token() {
    let text = "\u{FEFF}Größe @v #t /* ' */ \"a\"\"b\" [c d] -- '\r'it''s' N'' // x\n x'00 2a' ? :p1 :\"a+b\" { FN } \
                ::conn<><=<< \u{1A}";
    let expected = [
        Kind::Word("Größe"),
        Kind::Word("@v"),
        Kind::Word("#t"),
        Kind::QuotedName("a\"b".into()),
        Kind::QuotedName("c d".into()),
        Kind::Text("it's".into()),
        Kind::Text("".into()),
        Kind::Bytes(vec![0, 42]),
        Kind::Parameter(None),
        Kind::Parameter(Some("p1".into())),
        Kind::Parameter(Some("a+b".into())),
        Kind::Escape(Escape::Function),
        Kind::Symbol(Symbol::CloseBrace),
        Kind::Symbol(Symbol::DoubleColon),
        Kind::Word("conn"),
        Kind::Symbol(Symbol::NotEqual),
        Kind::Symbol(Symbol::LessOrEqual),
        Kind::Symbol(Symbol::ShiftLeft),
    ];
    assert_eq!(kinds(text).unwrap(), expected);
}

#[test]
fn numbers_are_exact_where_they_can_be() {
    let expected = [
        Value::Integer(7),
        Value::Decimal(Decimal::new(150, 2)),
        Value::Decimal(Decimal::new(5, 1)),
        Value::Decimal(Decimal::from(5)),
        Value::Decimal(Decimal::from(u64::MAX)),
        Value::Double(2.6e-4),
        Value::Double(1e32),
    ];
    let text = format!("7 1.50 .5 5. {} 2.6e-4 1{}", u64::MAX, "0".repeat(32));
    assert_eq!(kinds(&text).unwrap(), expected.map(Kind::Number));
}

#[test]
fn any_text_ends_in_tokens_or_an_error() {
    let pieces: Vec<_> =
        "'|\"|[|]|x|N|:|?|{|}|d|/*|*/|--|\n|\r|1|.|e|-|é|\u{FEFF}|\u{1A}|(|)|,|;| ".split('|').collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(kinds(&text).map_or(true, |kinds| kinds.len() <= text.len()));
        if let Err(error) = parse(&format!("EXECUTE PROCEDURE p({text}")) {
            assert!(error.message.starts_with("line "), "{error}");
        }
    }
}
