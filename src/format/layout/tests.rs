use fastrand::Rng;
use rust_decimal::Decimal;

use super::Layout;
use crate::format::adm::MemoRef;
use crate::value::{CodePage, FieldType, Value};

const EVERY_TYPE: &str = "a,Logical;b,Numeric,12,3;c,Date;d,Char,6;e,Memo;f,Binary,compressed;g,Image;h,Double;\
    i,Integer;j,Short;k,Time;l,TimeStamp;m,AutoInc;n,Raw,6;o,CurDouble;p,Money;q,LongInt;r,CIChar,6;s,RowVersion;\
    t,ModTime;u,VarCharFox,6;v,VarBinaryFox,6;w,NChar,12;x,NVarChar,12;y,NMemo;z,GUID";

fn parse(definition: &str) -> Layout {
    Layout::parse(definition, CodePage::WESTERN).unwrap()
}

fn single(kind: &str) -> Layout {
    parse(&format!("Subject,{kind}"))
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

fn decimal(text: &str) -> Value {
    Value::Decimal(text.parse().unwrap())
}

fn record_of(field_bytes: &[u8]) -> Vec<u8> {
    [&[4, 0, 0, 0, 0], field_bytes].concat()
}

#[test]
fn values_have_the_documented_bytes() {
    let cases: &[(&str, Value, &[u8])] = &[
        ("Logical", Value::Logical(true), b"T"),
        ("Logical", Value::Logical(false), b"F"),
        ("Numeric,8,2", decimal("9999.99"), b" 9999.99"),
        ("Numeric,8,2", decimal("-0.5"), b"   -0.50"),
        ("Numeric,4,2", decimal("-0.05"), b"-.05"),
        ("Numeric,3", decimal("0"), b"  0"),
        ("Numeric,32,28", decimal("12.5"), b" 12.5000000000000000000000000000"),
        ("Date", Value::Date(2_440_588), b"\x8c\x3d\x25\0"),
        ("Char,4", text("é"), b"\xe9   "),
        ("Char,2", text(""), b"  "),
        ("Double", Value::Double(1.0), b"\0\0\0\0\0\0\xf0\x3f"),
        ("Integer", Value::Integer(-2), b"\xfe\xff\xff\xff"),
        ("Short", Value::Integer(-32_767), b"\x01\x80"),
        ("Money", decimal("19.99"), b"\xdc\x0c\x03\0\0\0\0\0"),
        ("Time", Value::Time(0), &[0; 4]),
        ("TimeStamp", Value::Timestamp { day: 2_440_588, ms: 1 }, b"\x8c\x3d\x25\0\x01\0\0\0"),
        ("AutoInc", Value::Integer(4_294_967_295), &[0xFF; 4]),
        ("RowVersion", decimal("18446744073709551615"), &[0xFF; 8]),
        ("VarCharFox,3", text("a "), b"a \0\x02\0"),
        ("VarCharFox,1", text(""), &[0; 3]),
        ("VarBinaryFox,2", Value::Bytes(vec![0]), b"\0\0\x01\0"),
        ("NChar,2", text("Ж"), b"\x16\x04 \0"),
        ("NVarChar,2", text("Ж"), b"\x16\x04 \0\x01\0"),
    ];
    for (kind, value, bytes) in cases {
        let layout = single(kind);
        let mut record = record_of(&vec![0xAA; bytes.len()]);
        layout.set(&mut record, 0, value).unwrap();
        assert_eq!(record, record_of(bytes), "{kind}");
        assert_eq!(&layout.get(&record, 0).unwrap(), value, "{kind}");
    }
}

#[test]
fn nulls_have_the_documented_bytes() {
    let cases: &[(&[&str], &[u8])] = &[
        (&["Logical"], b" "),
        (&["Numeric,4", "Date", "Char,4", "CIChar,4", "Raw,4", "NChar,2"], &[0; 4]),
        (&["Memo", "Binary", "Image", "NMemo"], &[0; 9]),
        (&["GUID", "Memo,compressed"], &[0; 16]),
        (&["Double", "CurDouble"], b"\x20\0\0\0\0\0\0\x80"),
        (&["Integer"], b"\0\0\0\x80"),
        (&["Short"], b"\0\x80"),
        (&["LongInt", "Money"], b"\0\0\0\0\0\0\0\x80"),
        (&["Time"], &[0xFF; 4]),
        (&["TimeStamp", "ModTime"], &[0; 8]),
        (&["VarCharFox,2", "VarBinaryFox,2", "NVarChar,1"], b"\0\0\xff\xff"),
    ];
    for (kinds, bytes) in cases {
        for layout in kinds.iter().map(|kind| single(kind)) {
            let mut record = record_of(&vec![1; bytes.len()]);
            assert!(!layout.is_null(&record, 0), "{layout:?}");
            layout.set(&mut record, 0, &Value::Null).unwrap();
            assert_eq!((&record, layout.blank_record()), (&record_of(bytes), record_of(bytes)), "{layout:?}");
            assert!(layout.is_null(&record, 0), "{layout:?}");
        }
    }
    assert!(single("Memo").is_null(&record_of(&[b' '; 9]), 0));
    assert_eq!(MemoRef::read(&[b' '; 9]), MemoRef::default());
}

#[test]
fn types_convert_when_nothing_is_lost() {
    let guid = Value::Guid(std::array::from_fn(|at| at as u8));
    for (kind, given, stored) in [
        ("Integer", decimal("7.000"), Value::Integer(7)),
        ("Integer", text(" -7 "), Value::Integer(-7)),
        ("LongInt", Value::Double(2f64.powi(62)), Value::Integer(1 << 62)),
        ("Double", Value::Integer(1 << 62), Value::Double(2f64.powi(62))),
        ("Double", decimal("19.9900"), Value::Double(19.99)),
        ("Money", Value::Double(0.1), decimal("0.1")),
        ("Numeric,5,1", Value::Double(-0.0), decimal("0")),
        ("Logical", Value::Integer(1), Value::Logical(true)),
        ("Char,2", text("ab    "), text("ab")),
        ("NChar,2", text("a†  "), text("a†")),
        ("Char,10", Value::Date(2_440_588), text("1970-01-01")),
        ("Date", Value::Timestamp { day: 2_440_588, ms: 0 }, Value::Date(2_440_588)),
        ("TimeStamp", text("1970-01-01T00:00:01.5"), Value::Timestamp { day: 2_440_588, ms: 1500 }),
        ("Raw,3", text("é"), Value::Bytes(vec![0xE9, 0, 0])),
        ("GUID", text("{03020100-0504-0706-0809-0A0B0C0D0E0F}"), guid),
    ] {
        let layout = single(kind);
        let mut record = layout.blank_record();
        layout.set(&mut record, 0, &given).unwrap();
        assert_eq!(layout.get(&record, 0).unwrap(), stored, "{kind}");
    }
}

#[test]
fn what_does_not_fit_is_refused_and_changes_nothing() {
    for (kind, value, code) in [
        ("Char,2", text("abc"), 5071),
        ("VarCharFox,2", text("ab "), 5071),
        ("NChar,1", text("😀"), 5071),
        ("Raw,1", Value::Bytes(vec![1, 0]), 5071),
        ("Char,2", text("Ж"), 5211),
        ("Numeric,8,2", decimal("10000"), 5003),
        ("Numeric,8,2", decimal("0.001"), 5069),
        ("Money", decimal("0.00001"), 5069),
        ("Money", Value::Double(1e-40), 5069),
        ("Integer", Value::Double(1.5), 5069),
        ("Double", Value::Integer((1 << 53) + 1), 5069),
        ("Double", decimal("922337203685477.5807"), 5069),
        ("Date", Value::Timestamp { day: 2_440_588, ms: 1 }, 5069),
        ("Short", Value::Integer(32_768), 5179),
        ("Short", Value::Integer(-32_768), 5179),
        ("LongInt", Value::Integer(i64::MIN), 5179),
        ("LongInt", Value::Double(1e300), 5179),
        ("Integer", Value::Double(f64::NAN), 5179),
        ("Money", decimal("-922337203685477.5808"), 5179),
        ("AutoInc", Value::Integer(-1), 5179),
        ("Time", Value::Time(u32::MAX), 5179),
        ("Date", Value::Date(0), 5095),
        ("Double", Value::Double(f64::from_bits(0x8000_0000_0000_0020)), 5101),
        ("Char,2", text("\0\0"), 5101),
        ("NChar,2", text("\0a"), 5101),
        ("Raw,2", Value::Bytes(vec![0]), 5101),
        ("GUID", Value::Guid([0; 16]), 5101),
        ("AutoInc", Value::Null, 5147),
        ("Logical", Value::Integer(2), 5066),
        ("Integer", Value::Date(2_440_588), 5066),
        ("Memo", text("a"), 5066),
    ] {
        let layout = single(kind);
        let mut record = vec![0xAA; layout.record_length];
        let error = layout.set(&mut record, 0, &value).unwrap_err();
        assert_eq!(error.code, code, "{error}");
        assert!(error.message.contains("Subject"), "{error}");
        assert!(record.iter().all(|&byte| byte == 0xAA), "{error}");
    }
}

#[test]
fn rounding_goes_to_the_decimals_of_the_field() {
    for (kind, given, stored) in [
        ("Numeric,8,2", 2.675, Ok(decimal("2.68"))),
        ("Numeric,8,2", -0.125, Ok(decimal("-0.13"))),
        ("Numeric,8,2", -1e-300, Ok(decimal("0"))),
        ("Numeric,8,2", 9999.995, Err(5003)),
        ("Money", 0.1 + 0.2, Ok(decimal("0.3"))),
        ("Integer", 2.5, Ok(Value::Integer(3))),
        ("Integer", f64::INFINITY, Err(5179)),
        ("Double,2", 0.125, Ok(Value::Double(0.125))),
    ] {
        let layout = single(kind);
        let mut record = layout.blank_record();
        let outcome = layout.set_rounded(&mut record, 0, &Value::Double(given)).and_then(|()| layout.get(&record, 0));
        assert_eq!(outcome.map_err(|error| error.code), stored, "{kind} {given}");
    }
}

#[test]
fn a_rounded_double_takes_any_numeral() {
    let layout = single("Double");
    let mut record = layout.blank_record();
    layout.set_rounded(&mut record, 0, &text("1.00000000000000000001E5")).unwrap();
    assert_eq!(layout.get(&record, 0), Ok(Value::Double(100_000.0)));
    assert_eq!(layout.set_rounded(&mut record, 0, &text("NaN")).unwrap_err().code, 5228);
}

#[test]
fn an_obsolete_varchar_works_only_inline() {
    let mut layout = single("Raw,10");
    layout.fields[0].kind = FieldType::ObsoleteVarChar;
    let mut record = layout.blank_record();
    assert_eq!(layout.get(&record, 0), Ok(Value::Null));
    layout.set(&mut record, 0, &text("abc")).unwrap();
    assert_eq!(record, record_of(b"abc     \x03\0"));
    assert_eq!(layout.get(&record, 0), Ok(text("abc")));
    assert_eq!(layout.set(&mut record, 0, &text("123456789")).unwrap_err().code, 5042);
    assert_eq!(layout.get(&record_of(b"1234\x80\0\0\0\x09\0"), 0).unwrap_err().code, 5042);
}

#[test]
fn stored_text_leaves_out_the_count() {
    assert_eq!(single("Char,3").stored_text(&record_of(b"a  "), 0), b"a  ");
    assert_eq!(single("NVarChar,2").stored_text(&record_of(b"a\0 \0\x01\0"), 0), b"a\0");
    assert_eq!(single("VarCharFox,2").stored_text(&record_of(b"ab\xff\xff"), 0), b"");
    assert_eq!(single("VarCharFox,2").get(&record_of(b"ab\x03\0"), 0).unwrap_err().code, 7016);
}

#[test]
fn memos_convert_by_their_type() {
    let cases: [(&str, Value, &[u8]); 4] = [
        ("Memo", text("é "), b"\xe9 "),
        ("NMemo", text("Ж"), b"\x16\x04"),
        ("Image", Value::Bytes(vec![0]), b"\0"),
        ("Memo", Value::Null, b""),
    ];
    for (kind, value, bytes) in cases {
        assert_eq!(single(kind).memo_bytes(0, &value).unwrap(), bytes);
        assert_eq!(single(kind).memo_value(0, bytes).unwrap(), value);
    }
    assert_eq!(single("Memo").memo_bytes(0, &text("Ж")).unwrap_err().code, 5211);
    assert_eq!(single("NMemo").memo_value(0, b"a\0b").unwrap_err().code, 5211);
    assert_eq!(single("Date").memo_value(0, b"a").unwrap_err().code, 5066);
}

#[test]
fn definitions_follow_the_manual() {
    let layout = parse(
        " EMPID,Numeric,5,0; name, ch, 25 ;[Two words],double, 10, 2;\"é\",DOUBLE,2;m,memo,COMPRESSED;n,N,4;\
         l,L;d,D;t,time;ts,timest;i,int,4,0;w,NVarChar,3;id,AutoIncrement;v,VarChar,7;p,Money; ",
    );
    let found: Vec<_> =
        layout.fields.iter().map(|it| (it.name.as_str(), it.kind.code(), it.declared_length(), it.decimals)).collect();
    let first = [("EMPID", 2, 5, 0), ("name", 4, 25, 0), ("Two words", 10, 8, 2), ("é", 10, 8, 2), ("m", 5, 16, 0)];
    let second = [("n", 2, 4, 0), ("l", 1, 1, 0), ("d", 3, 4, 0), ("t", 13, 4, 0), ("ts", 14, 8, 0)];
    let third = [("i", 11, 4, 0), ("w", 27, 3, 0), ("id", 15, 4, 0), ("v", 23, 7, 0), ("p", 18, 8, 4)];
    assert_eq!(found, [first, second, third].concat());
    assert_eq!(["empid", "TWO WORDS", "É", "x"].map(|name| layout.find(name)), [Some(0), Some(2), Some(3), None]);
    assert_eq!(Layout::parse_with_first_auto_inc("a,AutoInc,67", CodePage::WESTERN, Default::default()).unwrap().1, 67);
    assert_eq!(single("Char,65530").record_length, 65_535);
}

#[test]
fn bad_definitions_are_refused() {
    let fields = |count| (0..count).map(|number| format!("f{number:09},L;")).collect::<String>();
    assert_eq!(parse(&fields(3256)).fields.len(), 3256);
    let (too_many, long_name) = (fields(3257), "x".repeat(129) + ",L");
    let short = "|;|a|,L|a,Char|a,Char,0|a,Char,-1|a,Char,x|a,Char,65531|a,Char,65530;b,L|a,Char,4294967295|a,N,1|a,N,33|\
        a,N,5,4|a,N,5,1,1|a,NChar,32501|a,VarCharFox,65001|a,T|a,Lo|a,ShortDate|a,é|a,Image,compressed|a,L;A,L|\
        é,L;É,L|a,AutoInc;b,AutoInc|a,RowVersion;b,RowVersion";
    for definition in short.split('|').chain([too_many.as_str(), &long_name]) {
        assert_eq!(Layout::parse(definition, CodePage::WESTERN).map_err(|error| error.code), Err(5012), "{definition}");
    }
}

fn random_value(rng: &mut Rng, kind: FieldType) -> Value {
    let mut words = |letters: &str| {
        let letters: Vec<_> = letters.chars().collect();
        (0..rng.usize(..=6)).map(|_| letters[rng.usize(..letters.len())]).collect::<String>()
    };
    match kind {
        FieldType::Character | FieldType::CiCharacter => text(words("aZ é€").trim_end()),
        FieldType::NChar => text(words("a Ж†😀").trim_end()),
        FieldType::VarChar => Value::Text(words("a \0é€")),
        FieldType::NVarChar => Value::Text(words("a \0Ж😀")),
        FieldType::Logical => Value::Logical(rng.bool()),
        FieldType::Numeric => Value::Decimal(Decimal::new(rng.i64(-9_999_999..=9_999_999), rng.u32(..=3))),
        FieldType::Money => Value::Decimal(Decimal::new(rng.i64(-i64::MAX..), 4)),
        FieldType::Double | FieldType::CurDouble => Value::Double((rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30))),
        FieldType::ShortInt => Value::Integer(rng.i16(-i16::MAX..).into()),
        FieldType::Integer => Value::Integer(rng.i32(-i32::MAX..).into()),
        FieldType::LongInt => Value::Integer(rng.i64(-i64::MAX..)),
        FieldType::AutoInc => Value::Integer(rng.u32(..).into()),
        FieldType::RowVersion => Value::Integer(rng.i64(0..)),
        FieldType::Date => Value::Date(rng.i32(1_721_426..=5_373_484)),
        FieldType::Time => Value::Time(rng.u32(..86_400_000)),
        FieldType::Timestamp | FieldType::ModTime => Value::timestamp_at(rng.i64(-(1 << 55)..1 << 55)),
        FieldType::Raw => Value::Bytes((0..6).map(|_| rng.u8(..)).collect()),
        FieldType::VarBinary => Value::Bytes((0..rng.usize(..=6)).map(|_| rng.u8(..)).collect()),
        FieldType::Guid => Value::Guid(rng.u128(1..).to_le_bytes()),
        _ => Value::Null,
    }
}

#[test]
fn random_values_round_trip_side_by_side() {
    let (mut rng, layout) = (Rng::with_seed(1), parse(EVERY_TYPE));
    let mut record = layout.blank_record();
    for _ in 0..2000 {
        let values: Vec<_> = layout.fields.iter().map(|field| random_value(&mut rng, field.kind)).collect();
        for (position, value) in values.iter().enumerate().rev() {
            layout.set(&mut record, position, value).unwrap();
        }
        for (position, value) in values.iter().enumerate().filter(|(_, value)| **value != Value::Null) {
            assert_eq!(&layout.get(&record, position).unwrap(), value);
        }
    }
}

#[test]
fn a_number_or_date_that_another_type_accepts_comes_back_unchanged() {
    let mut rng = Rng::with_seed(2);
    let layout = parse("a,N,12,3;b,Double;c,Short;d,LongInt;e,Money;f,L;g,Date;h,Time;i,TimeStamp;j,GUID;k,Char,80");
    let (mut record, mut accepted) = (layout.blank_record(), 0);
    for _ in 0..20_000 {
        let (from, to) = (rng.usize(..10), rng.usize(..11));
        let value = random_value(&mut rng, layout.fields[from].kind);
        if layout.set(&mut record, to, &value).is_ok() {
            let converted = layout.get(&record, to).unwrap();
            match layout.set(&mut record, from, &converted) {
                Ok(()) => assert_eq!(layout.get(&record, from).unwrap(), value, "through {converted}"),
                Err(error) => panic!("{value} through {converted}: {error}"),
            }
            accepted += 1;
        }
    }
    assert!(accepted > 4000, "{accepted}");
}

#[test]
fn a_layout_that_validates_takes_any_record() {
    let (mut rng, mut valid) = (Rng::with_seed(3), 0);
    let mut layout = single("L");
    for _ in 0..100_000 {
        let field = &mut layout.fields[0];
        field.kind = rng.choice(FieldType::ALL).unwrap();
        field.size = if rng.u8(..50) == 0 { usize::MAX - rng.usize(..9) } else { rng.usize(..18) };
        field.decimals = rng.u16(..20);
        layout.record_length = field.size.wrapping_add(5);
        if layout.validate().is_err() {
            continue;
        }
        valid += 1;
        let mut record = layout.blank_record();
        record.fill_with(|| rng.choice([0, 1, b'9', b'.', b'-', b' ', 0xD8, 0xFF]).unwrap());
        assert!(layout.stored_text(&record, 0).len() <= layout.fields[0].size);
        if let Ok(value) = layout.get(&record, 0) {
            assert_eq!(value.to_string() == "NULL", layout.is_null(&record, 0));
        }
        let (before, kind) = (record.clone(), rng.choice(FieldType::ALL).unwrap());
        if layout.set_rounded(&mut record, 0, &random_value(&mut rng, kind)).is_err() {
            assert_eq!(record, before);
        }
    }
    assert!(valid > 10_000, "{valid}");
}
