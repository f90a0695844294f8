use super::*;
use crate::expr::KeyMaker;
use crate::value::FieldType;

impl Sample {
    fn maker(&self, expression: &str) -> KeyMaker {
        KeyMaker::compile(expression, &self.layout).unwrap()
    }

    fn key_by(&self, maker: &KeyMaker) -> String {
        let mut key = vec![0xEE; 3];
        maker.key(&self.record, &mut key).unwrap();
        assert_eq!(key.len(), maker.key_length());
        hex::encode(key)
    }

    fn key(&self, expression: &str) -> String {
        self.key_by(&self.maker(expression))
    }

    fn prefix(&self, expression: &str, values: &[Value]) -> Result<String> {
        let mut prefix = vec![0xEE; 3];
        self.maker(expression).seek_prefix(values, &mut prefix).map(|()| hex::encode(prefix))
    }
}

#[test]
fn each_field_type_has_the_vendors_key_and_is_sought_by_it() {
    let stamp = Value::Timestamp { day: DAY, ms: TIME_MS };
    for (field, value, expected) in [
        ("name", text("Zzé   "), "5a7ae9202020"),
        ("ci", text("ZzÉ   "), "7a7ac9202020"),
        ("var", text("Zz    "), "5a7a20202020"),
        ("raw", Value::Bytes(vec![0xFF]), "ff0000"),
        ("id", text("00112233-4455-6677-8899-aabbccddeeff"), "33221100554477668899aabbccddeeff"),
        ("flag", Value::Logical(true), "54"),
        ("flag", Value::Logical(false), "46"),
        ("amount", decimal("1.50"), "8000150f"),
        ("amount", decimal("-1.50"), "4999849f"),
        ("amount", Value::Integer(0), "8000000f"),
        ("amount", Value::Double(9999.99), "8999999f"),
        ("count", Value::Integer(-5), "499994"),
        ("small", Value::Integer(-1), "400fffffffffffff"),
        ("n", Value::Integer(1), "bff0000000000000"),
        ("n", Value::Integer(3573), "c0abea0000000000"),
        ("auto", Value::Integer(2), "c000000000000000"),
        ("real", Value::Double(0.0), "8000000000000000"),
        ("real", Value::Double(-0.0), "8000000000000000"),
        ("price", Value::Double(-1.5), "4007ffffffffffff"),
        ("big", Value::Integer(i64::MAX), "ffffffffffffffff"),
        ("big", Value::Integer(-1), "7fffffffffffffff"),
        ("version", Value::Integer(6), "8000000000000006"),
        ("cash", decimal("-1.5"), "7fffffffffffc568"),
        ("born", Value::Date(DAY), "c142c0e900000000"),
        ("clock", Value::Time(0), "00000001"),
        ("stamp", stamp.clone(), "002581d202b32c96"),
        ("changed", stamp, "002581d202b32c96"),
    ] {
        let sample = Sample::nulls().with(field, &value);
        assert_eq!(sample.key(field), expected, "{field} = {value}");
        assert_eq!(sample.prefix(field, std::slice::from_ref(&value)).unwrap(), expected, "{field} = {value}");
        if !["auto", "version"].contains(&field) {
            assert_eq!(Sample::nulls().key(field), "0".repeat(expected.len()), "{field}");
            assert_eq!(sample.prefix(field, &[Value::Null]).unwrap(), "0".repeat(expected.len()), "{field}");
        }
    }
}

#[test]
fn computed_keys_and_segments() {
    let sample = Sample::filled().with("small", &Value::Null).with("amount", &decimal("3.25"));
    for (expression, expected) in [
        ("UPPER(name);n", "414243202020c01c000000000000"),
        ("flag;small;var", "5400000000000000005a7a20202020"),
        ("UPPER(LEFT(name, 2) + var)", "41425a5a20202020"),
        ("TRIM(name) + 'x'", "61626378202020"),
        ("LEFT(ci, 3)", "616263"),
        ("name + STR(small, 2)", "0000000000000000"),
        ("DTOS(born)", "3230313731313038"),
        ("count + amount", "c02e800000000000"),
        ("ROUND(amount, 1)", "8000330f"),
        ("born + 1", "c142c0e980000000"),
        ("STOTS('20030102 25:61:61.999')", "00256ca205961590"),
        ("STOTS('20030102 1234')", "00256ca208c9a501"),
        ("STOTS('20030102 12:34:56.99999999999')", "00256ca202b42980"),
        ("n > 7", "46"),
        ("0 * -n", "8000000000000000"),
    ] {
        assert_eq!(sample.key(expression), expected, "{expression}");
    }
}

#[test]
fn keys_sort_as_their_numbers_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for field in ["amount", "cash", "real"] {
        let mut keys = Vec::from_iter((0..200).map(|_| random.i64(-99_999..=999_999)).map(|cents| {
            (cents, Sample::nulls().with(field, &Value::Decimal(rust_decimal::Decimal::new(cents, 2))).key(field))
        }));
        keys.sort();
        assert!(keys.is_sorted_by(|one, next| one.1.cmp(&next.1) == one.0.cmp(&next.0)), "{field}");
    }
}

#[test]
fn a_key_describes_itself() {
    let sample = Sample::nulls();
    let describe = |expression| {
        let maker = sample.maker(expression);
        (maker.pad(), maker.has_text(), maker.plain_fields(), maker.segments())
    };
    use FieldType::*;
    assert_eq!(describe("NAME; ci"), (0x20, true, Some(vec![0, 1]), vec![Character, CiCharacter]));
    assert_eq!(describe("UPPER(var)"), (0x20, true, None, vec![Character]));
    assert_eq!(describe("COLLATE(name, 'ads_default_ci')"), (0x20, true, None, vec![CiCharacter]));
    assert_eq!(describe("name;n"), (0, true, Some(vec![0, 12]), vec![Character, Integer]));
    assert_eq!(describe("n + 1;born;raw"), (0, false, None, vec![Double, Date, Raw]));
}

#[test]
fn only_an_open_length_is_adopted() {
    let sample = Sample::filled();
    let adopt = |expression, length| {
        sample.maker(expression).with_length(length).map(|maker| sample.key_by(&maker)).map_err(|error| error.code)
    };
    assert_eq!(adopt("name", 6).unwrap(), "616263202020");
    assert_eq!(adopt("UPPER(TRIM(name))", 2).unwrap(), "4142");
    assert_eq!(adopt("TRIM(var);flag", 5).unwrap(), "5a7a202054");
    for (expression, length) in
        [("name", 5), ("var", 5), ("n", 4), ("TRIM(name);TRIM(var)", 9), ("TRIM(name);n", 8), ("TRIM(name)", 5000)]
    {
        assert_eq!(adopt(expression, length), Err(5031), "{expression}");
    }
}

#[test]
fn seeks_take_leading_values() {
    let sample = Sample::nulls();
    for (expression, values, expected) in [
        ("name;n", vec![], ""),
        ("name;n", vec![text("ab")], "6162"),
        ("name;n", vec![text("ab"), text(" 1")], "616220202020bff0000000000000"),
        ("name", vec![text("abc       ")], "616263202020"),
        ("ci", vec![text("Ab")], "6162"),
        ("UPPER(name)", vec![text("Ab")], "4162"),
        ("count", vec![Value::Double(1002.5)], "801003"),
        ("count", vec![Value::Integer(1_000_000)], "ffffff"),
        ("count", vec![Value::Integer(-1_000_000)], "000001"),
        ("big", vec![Value::Double(1e300)], "ffffffffffffffff"),
        ("stamp", vec![Value::Date(DAY)], "002581d200000001"),
    ] {
        assert_eq!(sample.prefix(expression, &values).unwrap(), expected, "{expression} {values:?}");
    }
    assert_eq!(sample.prefix("name", &[text("abcdefg")]).unwrap_err().code, 5031);
    assert_eq!(sample.prefix("name", &[text("a"), text("b")]).unwrap_err().code, 5031);
    assert_eq!(sample.prefix("n + 1", &[text("x")]).unwrap_err().code, 5070);
}

#[test]
fn a_key_that_may_not_be_the_vendors_is_refused() {
    let sample = Sample::nulls();
    for (expression, code) in [
        ("wide", 5212),
        ("n;TRIM(wider)", 5212),
        ("notes", 3015),
        ("blob", 3015),
        ("RECNO()", 3007),
        ("DTOC(born)", 3007),
        ("WEEK(born) + 1", 3007),
        ("UPPER(ci)", 3009),
        ("ABS(cash)", 3009),
        ("IIF(flag, amount, 0)", 3009),
        ("NULL", 3009),
        ("STR(n + 1)", 3002),
        ("name;", 3011),
        ("''", 5031),
        ("SPACE(n)", 5031),
        ("PADR(name, 4083)", 5031),
    ] {
        assert_eq!(
            KeyMaker::compile(expression, &sample.layout).err().map(|error| error.code),
            Some(code),
            "{expression}"
        );
    }
    let largest = Sample::nulls().with("amount", &decimal("9999.99"));
    assert_eq!(largest.maker("ROUND(amount, 1)").key(&largest.record, &mut Vec::new()).unwrap_err().code, 5179);
}
