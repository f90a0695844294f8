use super::*;

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

#[test]
fn every_byte_of_every_code_page_round_trips() {
    let bytes: Vec<u8> = (0..=255).collect();
    let pages: Vec<_> = (0..=u16::MAX).filter_map(CodePage::from_number).collect();
    assert_eq!(pages.len(), 18);
    for page in pages {
        let decoded = page.decode(&bytes);
        assert_eq!(decoded.chars().count(), 256, "{page:?}");
        assert_eq!(page.encode(&decoded).unwrap(), bytes, "{page:?}");
        assert_eq!(page.encode("日").unwrap_err().code, 5211);
        assert_eq!(page.encode("\u{F741}").unwrap_err().code, 5211);
    }
}

#[test]
fn each_code_page_has_its_own_characters() {
    let upper = [(1250, 0xE8, "č"), (1251, 0xC6, "Ж"), (1252, 0xF0, "ð"), (1253, 0xD9, "Ω"), (1254, 0xF0, "ğ")];
    let more = [(1255, 0xE0, "א"), (1256, 0xC7, "ا"), (1257, 0xE0, "ą")];
    let oem = [(437, 0x9B, "¢"), (850, 0x9B, "ø"), (852, 0x9B, "Ť"), (866, 0x9B, "Ы")];
    for (number, byte, character) in [&upper[..], &more, &oem].concat() {
        assert_eq!(CodePage::from_number(number).unwrap().decode(&[byte]), character);
    }
}

#[test]
fn julian_days_follow_the_gregorian_calendar() {
    assert_eq!(date::to_julian(1, 1, 1), Some(1_721_426));
    assert_eq!(date::to_julian(1970, 1, 1), Some(2_440_588));
    assert_eq!(date::to_julian(2000, 2, 29), Some(2_451_604));
    assert_eq!(date::from_julian(5_373_484), Some((9999, 12, 31)));
    for (year, month, day) in [(1900, 2, 29), (0, 1, 1), (10_000, 1, 1), (2000, 13, 1), (2000, 1, 257)] {
        assert_eq!(date::to_julian(year, month, day), None);
    }
    for day in [i32::MIN, 0, 1_721_425, 5_373_485] {
        assert_eq!(date::from_julian(day), None);
    }
    for julian in (1_721_426..5_373_484).step_by(97) {
        let (year, month, day) = date::from_julian(julian).unwrap();
        assert_eq!(date::to_julian(year, month, day), Some(julian));
    }
}

#[test]
fn timestamps_count_from_1970_in_both_directions() {
    assert_eq!(Value::timestamp_at(86_400_001_999), Value::Timestamp { day: 2_440_589, ms: 1 });
    assert_eq!(Value::timestamp_at(-1), Value::Timestamp { day: 2_440_587, ms: 86_399_999 });
}

#[test]
fn values_show_as_literals() {
    for (value, shown) in [
        (Value::Null, "NULL"),
        (Value::Logical(true), "TRUE"),
        (Value::Double(1e300), "1e300"),
        (text("O'Hara"), "'O''Hara'"),
        (Value::Bytes(vec![0, 255]), "x'00ff'"),
        (Value::Date(5), "Julian day 5"),
        (Value::Timestamp { day: 2_440_588, ms: 3_723_004 }, "'1970-01-01 01:02:03.004'"),
        (Value::Guid(std::array::from_fn(|at| at as u8)), "'03020100-0504-0706-0809-0a0b0c0d0e0f'"),
    ] {
        assert_eq!(value.to_string(), shown);
    }
    assert_eq!(text(&"€".repeat(500)).to_string(), format!("'{}'...", "€".repeat(66)));
}

#[test]
fn malformed_text_is_no_other_type() {
    for bad in ["", ".", "-", "1_0", "1 2", "--1", "1.2.3", "é"] {
        assert_eq!(text(bad).to_decimal().unwrap_err().code, 5228, "{bad}");
    }
    for bad in ["24:00", "10:60", "10:00:00.0001", "10", "+1:00"] {
        assert_eq!(text(bad).to_time().unwrap_err().code, 5228, "{bad}");
    }
    for bad in ["2023-02-29", "01-02-03", "2020-01-01 25:00"] {
        assert_eq!(text(bad).to_timestamp().unwrap_err().code, 5228, "{bad}");
    }
}

#[test]
fn a_double_becomes_the_decimal_that_it_prints_as() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let number = (random.i64(..) >> random.u32(8..64)) as f64 / f64::from(10_u32.pow(random.u32(..7)));
        for number in [number, number.next_up()].into_iter().filter(|it| it.fract() != 0.0 && it.abs() > 1e-9) {
            assert_eq!(Value::Double(number).to_decimal().unwrap().to_string(), number.to_string());
        }
    }
}
