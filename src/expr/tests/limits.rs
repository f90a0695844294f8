use super::*;
use crate::expr::{DEPTH_LIMIT, KeyMaker, SOURCE_LIMIT, from_stored, to_stored};

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let test = || {
        let sample = Sample::filled();
        for (before, core, after, rest) in [
            ("(", "flag", ")", ""),
            ("!", "flag", "", " OR .T."),
            ("-", "n", "", " <> 0"),
            ("UPPER(", "name", ")", " = 'ABC'"),
            ("IIF(flag,", "flag", ",.F.)", ""),
            ("", "n", "+1", " > 0"),
            ("", "flag", "=flag", ""),
        ] {
            let nested = |depth| sample.passes(&format!("{}{core}{}{rest}", before.repeat(depth), after.repeat(depth)));
            assert_eq!(nested(DEPTH_LIMIT - 2), Ok(true), "{before}{core}{after}");
            for depth in [DEPTH_LIMIT + 1, 4_000] {
                assert_eq!(nested(depth).unwrap_err().code, 3119, "{before}{core}{after}");
            }
        }
        assert_eq!(sample.passes(&format!("{}n = 7", "n = 1 OR ".repeat(5_000))), Ok(true));
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn lengths_are_limited() {
    let sample = Sample::filled();
    let padded = |length: usize| sample.passes(&format!("flag{}", " ".repeat(length - 4)));
    assert_eq!(padded(SOURCE_LIMIT), Ok(true));
    let error = padded(SOURCE_LIMIT + 1).unwrap_err();
    assert!(error.code == 3104 && error.message.len() < 300, "{error}");
    assert_eq!(sample.passes(&format!("n < {}", "9".repeat(400))).unwrap_err().code, 3104);
    assert_eq!(sample.passes("LEN(SPACE(65535)) = 65535"), Ok(true));
    for text in ["SPACE(big)", "REPEAT(name, big)", "PADL(name, big)", "STR(n, big)", "SPACE(65535) + name"] {
        assert_eq!(sample.passes(&format!("{text} = ''")).unwrap_err().code, 4104, "{text}");
    }
}

#[test]
fn a_short_record_is_refused() {
    let sample = Sample::filled();
    assert_eq!(Filter::compile("n = 7", &sample.layout).unwrap().passes(&[4; 9]).unwrap_err().code, 5073);
    assert_eq!(KeyMaker::compile("n", &sample.layout).unwrap().key(&[], &mut Vec::new()).unwrap_err().code, 5073);
}

#[test]
fn compiled_expressions_are_shared_between_threads() {
    let sample = Sample::filled();
    let compiled = Arc::new((Filter::compile("flag", &sample.layout), KeyMaker::compile("n", &sample.layout)));
    let use_both = move || (compiled.0.as_ref().unwrap().passes(&sample.record), compiled.1.is_ok());
    assert_eq!(std::thread::spawn(use_both).join().unwrap(), (Ok(true), true));
}

const OPERANDS: &str = "name ci var wide wider raw blob id flag amount count small n big real price cash born clock \
    stamp auto version changed 0 1 2 3 11 -1 .5 70000 -9223372036854775807 99999999999999999999999 '' 'a' 'Ω' \
    '20171108' '@R(9,9.9' '999.99' 'ads_default_ci' NULL .T.";
const OPERATORS: &str = "+ - * / % ^ = == <> < >= $ .AND. .OR. ;";
const FUNCTIONS: &str = "ABS ALLTRIM AT BASE64DECODE BASE64ENCODE CEILING CHAR2HEX CHR COALESCE COLLATE CTOD CTOT \
    CTOTS DAYNAME DESCEND DIFFERENCE DTOC DTOS EMPTY HEX2CHAR HOUR IIF INLIST ISOWEEK L2BIN LEFT LENGTH MAX PADC PADL \
    RAT REPEAT RIGHT ROUND SOUNDEX SPACE STOD STOTS STR STRZERO SUBSTR SYS TRANSFORM TSTOD TTOC UPPER VAL WEEK";
const DEBRIS: &str = "( ) , ' \" [ ] . -> é \u{2003} \0 NOT F1 F99 {";

fn pick(random: &mut fastrand::Rng, words: &'static str) -> &'static str {
    random.choice(Vec::from_iter(words.split(' '))).unwrap()
}

fn random_expression(random: &mut fastrand::Rng, depth: u32) -> String {
    match random.u32(..depth.min(1) * 3 + 1) {
        0 => pick(random, OPERANDS).into(),
        1 => [random_expression(random, depth - 1), pick(random, OPERATORS).into(), random_expression(random, 0)]
            .concat(),
        _ => {
            let arguments = Vec::from_iter((0..random.usize(1..4)).map(|_| random_expression(random, depth - 1)));
            format!("{}({})", pick(random, FUNCTIONS), arguments.join(","))
        }
    }
}

#[test]
fn random_text_and_random_records_never_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut samples = [Sample::filled(), Sample::nulls(), Sample::nulls()];
    let (mut key, mut evaluated) = (Vec::new(), 0);
    for round in 0..60_000 {
        let mut text = random_expression(&mut random, 1 + round % 2);
        if round % 5 == 0 {
            text.insert_str(text.floor_char_boundary(random.usize(..=text.len())), pick(&mut random, DEBRIS));
        }
        random.fill(&mut samples[2].record);
        let layout = &samples[0].layout;
        let _ = from_stored(text.as_bytes(), layout);
        if let Ok(stored) = to_stored(&text, layout)
            && let Ok(shown) = from_stored(&stored, layout)
        {
            assert_eq!(to_stored(&shown, layout), Ok(stored), "{text}");
        }
        if samples[1].evaluate(&text).is_err() {
            continue;
        }
        let maker = KeyMaker::compile(&text, layout);
        for sample in &samples {
            evaluated += usize::from(sample.evaluate(&text).is_ok());
            if let Ok(maker) = &maker
                && maker.key(&sample.record, &mut key).is_ok()
            {
                assert_eq!(key.len(), maker.key_length(), "{text}");
            }
        }
    }
    assert!(evaluated > 10_000, "only {evaluated} evaluations succeeded");
}
