use std::collections::HashSet;

use super::dates::{parse_time, write_time};
use super::handles::Pool;
use super::*;
use crate::value::Value;

fn dates(picture: &str, epoch: u16) -> Dates {
    Dates { format: DateFormat::new(picture.as_bytes()).unwrap(), epoch }
}

#[test]
fn a_freed_handle_does_not_come_back_soon() {
    let (mut pool, mut seen) = (Pool::new(), HashSet::new());
    for _ in 0..200_000 {
        let handle = pool.take().unwrap();
        assert!((1 << 16..1 << 31).contains(&handle) && seen.insert(handle));
        pool.give_back(handle);
    }
}

#[test]
fn handles_stop_at_their_limit_and_generations_wrap_within_31_bits() {
    let mut pool = Pool::new();
    let mut last = (0..HANDLE_LIMIT).map(|_| pool.take().unwrap()).last().unwrap();
    assert_eq!(pool.take().unwrap_err().code, 5001);
    for _ in 0..70_000 {
        pool.give_back(last);
        let next = pool.take().unwrap();
        assert!(next != last && (1 << 16..1 << 31).contains(&next));
        last = next;
    }
}

#[test]
fn dates_are_read_in_the_format_and_the_epoch() {
    const DAY: i32 = 2_458_066;
    for (picture, epoch, text, expected) in [
        ("MM/DD/YYYY", 1900, "11/08/2017", Ok(Some(DAY))),
        ("MM/DD/YYYY", 1900, " 11 - 8 - 2017 noon", Ok(Some(DAY))),
        ("MM/DD/YYYY", 1900, "11/08/17", Ok(Some(2_421_541))),
        ("MM/DD/YY", 1950, "11/08/17", Ok(Some(DAY))),
        ("MM/DD/YY", 1917, "11/08/17", Ok(Some(2_421_541))),
        ("MM/DD/YY", 1900, "11/08/2017", Ok(Some(DAY))),
        ("dd.mm.ccyy", 1900, "8.11.2017", Ok(Some(DAY))),
        ("CCYYMMDD", 1900, "20171108", Ok(Some(DAY))),
        ("YYMMDD", 2000, "171108", Ok(Some(DAY))),
        ("MM/DD/YYYY", 1900, "  /  /    ", Ok(None)),
        ("MM/DD/YYYY", 1900, "00/00/0000", Ok(None)),
        ("MM/DD/YYYY", 1900, "13/01/2000", Err(5080)),
        ("MM/DD/YYYY", 1900, "soon", Err(5080)),
        ("MM/DD/YYYY", 1900, "02/29/1900", Err(5079)),
        ("MM/DD/YYYY", 1900, "11/08/0000", Err(5095)),
    ] {
        assert_eq!(dates(picture, epoch).parse_date(text).map_err(|error| error.code), expected, "{picture} {text}");
    }
}

#[test]
fn what_is_written_as_a_timestamp_reads_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for picture in ["MM/DD/YYYY", "CCYYMMDD", "DD.MM.YYYY", "YYYY-MM-DD", "DD MM YYYY"] {
        let dates = dates(picture, 1900);
        for day in (0..500).map(|_| random.i32(1_721_426..=5_373_484)).chain([0]).collect::<Vec<_>>() {
            let ms = if day == 0 { 0 } else { random.u32(..86_400) * 1000 };
            let mut text = Vec::new();
            dates.format.write(day, &mut text);
            text.push(b' ');
            write_time(ms, &mut text);
            let expected = if day == 0 { Value::Null } else { Value::Timestamp { day, ms } };
            assert_eq!(dates.parse_timestamp(str::from_utf8(&text).unwrap()), Ok(expected));
        }
    }
}

#[test]
fn times_are_read_on_either_clock() {
    for (text, ms) in
        [("12:30 am", 1_800_000), ("1:45:22 PM", 49_522_000), ("12:00", 43_200_000), ("1:30:15.444", 5_415_444)]
    {
        assert_eq!(parse_time(text), Ok(Some(ms)));
    }
    for text in ["24:00", "1:60", "noon", "1:00 xm", "123"] {
        assert_eq!(parse_time(text).unwrap_err().code, 5101, "{text}");
    }
}

#[test]
fn no_text_makes_a_parser_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut text = |letters: &str, limit| -> String {
        let letters: Vec<_> = letters.chars().collect();
        (0..random.usize(..limit)).map(|_| letters[random.usize(..letters.len())]).collect()
    };
    let mut formats = 0;
    for _ in 0..50_000 {
        let picture = format!("{}DD{}MM{}YY", text("D/é", 5), text("M.", 5), text("Y ", 8));
        let given = text("0123456789999/:. apmé€", 30);
        let _ = (parse_time(&given), ConnectString::parse(&format!("Password={}", text("'\"; =é", 8))).is_ok());
        if let Ok(format) = DateFormat::new(picture.as_bytes()) {
            formats += 1;
            let _ = Dates { format, epoch: 9900 }.or_iso_for(&given).parse_timestamp(&given);
        }
    }
    assert!(formats > 1000);
}

#[test]
fn a_connection_string_gives_options_and_keeps_passwords_out_of_errors() {
    let text = "data source = /data ;UserID=ann;Password='a;b\"';ServerType=REMOTE | ads_local_server;Shared=false;;";
    let parsed = ConnectString::parse(text).unwrap();
    let options = parsed.options().unwrap();
    assert_eq!((&*options.path, &*options.user, options.server_type, options.tables.flags), ("/data", "ann", 3, 1));
    assert_eq!(parsed.get("Password"), Some("a;b\""));
    for text in ["Password=se;cret", "Password=se;cret=1", "Password='secret", "Password='se'cret", "Shared=true"] {
        let error = ConnectString::parse(text).and_then(|parsed| parsed.options()).unwrap_err();
        assert!(error.code == 5019 && !error.message.contains("cret"), "{text}: {error}");
    }
}
