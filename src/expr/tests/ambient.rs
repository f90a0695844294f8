use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Dialect, Filter, Sample};
use crate::expr::{KeyMaker, Surroundings};
use crate::format::adt;
use crate::os::RealOs;

fn holds(sample: &Sample, condition: &str) -> bool {
    let dialect = Dialect { surroundings: Some(Surroundings(RealOs::shared())), ..Dialect::default() };
    Filter::compile_in(&dialect, condition, &sample.layout).unwrap().passes_at(Some(41), &sample.record).unwrap()
}

#[test]
fn the_record_has_its_number_and_its_mark() {
    let mut sample = Sample::filled();
    assert!(holds(&sample, "RECNO() + n = 48 AND NOT DELETED()"));
    adt::mark_deleted(&mut sample.record, 0);
    assert!(holds(&sample, "DELETED()"));
}

#[test]
fn the_clock_is_the_systems() {
    let start = Timestamp::now();
    let local = ["TTOC(NOW(), 3)", "LEFT(TTOC(NOW(), 3), 11) + TIME()"].map(|text| (text, TimeZone::system()));
    for (text, zone) in local.into_iter().chain([("TTOC(NOW_UTC(), 3)", TimeZone::UTC)]) {
        let [from, to] = [start, start + SignedDuration::from_mins(1)]
            .map(|instant| zone.to_datetime(instant).strftime("%Y-%m-%dT%H:%M:%S").to_string());
        assert!(holds(&Sample::nulls(), &format!("{text} >= '{from}' AND {text} <= '{to}'")), "{text}");
    }
    assert!(holds(&Sample::nulls(), "DATE() <= TSTOD(NOW()) AND TSTOD(NOW()) <= TODAY() AND TODAY() - 1 <= DATE()"));
}

#[test]
fn each_guid_is_new_and_has_its_format() {
    let sample = Sample::filled();
    assert!(holds(&sample, "NEWID() <> NEWID() AND NEWID() <> id AND SUBSTR(NEWIDSTRING(), 14, 2) == '-4'"));
    for (format, length, end) in [("m", 24, "=="), ("File", 22, ""), ("N", 32, ""), ("B", 38, "]"), ("C", 38, "}")] {
        let call = format!("NEWIDSTRING('{format}')");
        assert!(holds(&sample, &format!("LEN({call}) = {length} AND RIGHT({call}, {}) == '{end}'", end.len())));
    }
}

#[test]
fn what_changes_by_itself_makes_no_key() {
    for name in ["DATE", "TODAY", "TIME", "NOW", "NOW_UTC", "NEWID", "NEWIDSTRING"] {
        let error = KeyMaker::compile(&format!("{name}()"), &Sample::nulls().layout).err().unwrap();
        assert!(error.code == 3007 && error.message.contains("more than the record"), "{error}");
    }
}
