use super::*;

#[test]
fn arithmetic_follows_precedence_and_groups_from_the_left() {
    Sample::filled().assert_numbers(&[
        ("3 + 4 * 5 + 6", 29.0),
        ("(3+4) * (5+6)", 77.0),
        ("2-3-n", -8.0),
        ("100/10/2", 5.0),
        ("2^3**2", 64.0),
        ("-2^2", 4.0),
        ("-n % 3", -1.0),
        ("7.5 % 2", 1.5),
        ("+.5 + 1. - -n", 8.5),
        ("amount + count + small + real + price", 15.5),
        ("cash", 19.99),
        ("born - STOD('20171101')", 7.0),
    ]);
}

#[test]
fn texts_join_and_dates_move() {
    Sample::filled().assert_texts(&[
        ("name + \"'\" + '\"' + [x]", "abc   '\"x"),
        ("var + name", "Zzabc   "),
        ("name - 'x '", "abcx    "),
        ("DTOS(born + 23.9)", "20171201"),
        ("DTOS(1 + born)", "20171109"),
        ("DTOS(born - 8)", "20171031"),
    ]);
}

/// The manual's tables, for `= <> < <= > >= ==` in turn.
#[test]
fn texts_compare_as_the_manual_says() {
    let sample = Sample::nulls();
    let cases = [
        ("ABC", "ABC ", "FTTTFFF", "TFFTFTF"),
        ("ABC ", "ABC", "TFFTFTF", "TFFTFTF"),
        ("ABC", "ABCDE", "FTTTFFF", "FTTTFFF"),
        ("ABCDE", "ABC", "TFFTFTF", "FTFFTTF"),
        ("ABC", "", "TFFTFTF", "FTFFTTF"),
        ("", "ABC", "FTTTFFF", "FTTTFFF"),
        ("ABC", "ABC", "TFFTFTT", "TFFTFTT"),
        ("Z", "a", "FTTTFFF", "FTTTFFF"),
    ];
    for (left, right, by_default, when_exact) in cases {
        for (is_exact, expected) in [(false, by_default), (true, when_exact)] {
            let outcome = |operator| {
                let dialect = Dialect { is_exact, ..Dialect::default() };
                let filter = Filter::compile_in(&dialect, &format!("'{left}' {operator} '{right}'"), &sample.layout);
                if filter.unwrap().passes(&sample.record).unwrap() { 'T' } else { 'F' }
            };
            let outcomes = String::from_iter(["=", "<>", "<", "<=", ">", ">=", "=="].map(outcome));
            assert_eq!(outcomes, expected, "{left:?} and {right:?}, exact: {is_exact}");
        }
    }
}

#[test]
fn every_type_compares() {
    let sample = Sample::filled();
    sample.assert_all(
        Some(true),
        &[
            "name = 'abc' AND amount > 1",
            "n != 1 .and. n # 2 .AND. n <> 3 and n == 7.0",
            "'bc' $ name AND '' $ name",
            "big = 9007199254740993 AND big > 9007199254740992",
            "cash = 19.99",
            "flag = .T. AND flag = 1 AND flag > FALSE",
            "born > STOD('20171107') AND stamp < STOTS('20171108 12:35')",
            "clock = stamp AND stamp > CTOT('10:30am')",
            "raw = CHAR2HEX('01AB03') AND blob > CHAR2HEX('07')",
            "id = '00112233-4455-6677-8899-aabbccddeeff'",
            "wide = 'Ωж' AND TRIM(wide) == 'Ωж' AND wider = 'für' AND 'ü' $ wider AND name <> 'Ω'",
            "ci = 'ABC' AND 'Bc' $ ci AND LEFT(ci, 2) == 'AB'",
            "ci = COLLATE(name, 'ads_default_ci')",
        ],
    );
    sample.assert_all(
        Some(false),
        &["name == 'abc'", "name = 'ABC'", "'B' $ name", "wider = 'fur'", "COLLATE(ci, 'ads_default_cs') = 'abc'"],
    );
}

#[test]
fn logic_has_every_spelling() {
    Sample::filled().assert_all(
        Some(true),
        &[
            "flag.AND..Y..AND..NOT..N.",
            "n=7.AND.flag",
            "flag OR .F. AND .F.",
            "NOT (.NOT. .F. .AND. .F.)",
            "!n = 8",
            "NOT(n = 8) AND(TRUE)",
            "t->n = 7 AND t.N = 7 AND t -> n = 7",
            "[n] = 7 AND name = [abc]",
            "n = 7 OR 1 / (n - 7) > 0",
        ],
    );
}

#[test]
fn null_is_unknown() {
    let sample = Sample::nulls();
    let unknown = [
        "n = 0",
        "n <> 0",
        "n = n",
        "NOT flag",
        "NOT (name = 'a')",
        "flag AND .T.",
        "flag OR .F.",
        "name + 'x' = ''",
        "n < NULL",
        "'a' $ var",
        "wide = 'a'",
        "IIF(flag, .T., .T.)",
        "INLIST(1, 2, n)",
    ];
    sample.assert_all(None, &unknown);
    for filter in unknown {
        assert_eq!(sample.passes(filter), Ok(false), "{filter}");
    }
    sample.assert_all(Some(false), &["flag AND .F.", "n <> NULL", "EMPTY('')", "EMPTY(0)", "ISNULL(STOD(''))"]);
    sample.assert_all(
        Some(true),
        &[
            "flag OR .T.",
            "name < 'C' or name = NULL",
            "NULL == born",
            "EMPTY(n + 1)",
            "ISNULL(wide)",
            "INLIST(1, n, 1)",
        ],
    );
    Sample::filled().assert_all(Some(true), &["n <> NULL", "NOT name = NULL"]);
}

#[test]
fn faults_have_the_vendors_codes_and_name_their_cause() {
    let sample = Sample::filled();
    for (filter, code, cause) in [
        (" ", 5011, "empty"),
        ("flag)", 3101, "parenthesis"),
        ("UPPER(name, 1) = ''", 3102, "UPPER"),
        ("LEFT(name) = ''", 3102, "LEFT"),
        ("name = 'abc", 3103, "closing '"),
        ("n 2", 3106, "`2`"),
        ("n IS NULL", 3106, "= NULL"),
        ("flag;flag", 3106, "semicolon"),
        ("SQRT(n) > 1", 3107, "SQRT"),
        ("CONTAINS(*, 'a')", 3107, "CONTAINS"),
        ("born < date()", 3107, "DATE()"),
        ("RECNO() = 1", 3107, "RECNO()"),
        ("born = CTOD('1/2/2003')", 3107, "date format"),
        ("n = 'a'", 3109, "a number with text"),
        ("born = '2017-11-08'", 3109, "STOD"),
        ("n + 'a' = 1", 3109, "not text"),
        ("stamp + 1 = stamp", 3109, "timestamp"),
        ("1 - born = 1", 3109, "date"),
        ("n $ n", 3109, "text"),
        ("flag AND 1", 3109, "logical"),
        ("n", 3109, "logical"),
        ("missing = 1", 3111, "missing"),
        ("n =", 3111, "ends"),
        ("var = [name]", 3111, "ambiguous"),
        ("notes = ''", 3115, "notes"),
        ("(flag", 3118, "parenthesis"),
        ("UPPER(", 3118, "parenthesis"),
        ("ci = name", 3124, "COLLATE"),
        ("COLLATE(name, 'x') = ''", 3125, "ads_default_ci"),
        ("n / (n - 7) = 1", 4120, "zero"),
        ("n % 0 = 1", 4120, "zero"),
        ("n ^ 999 = 1", 4109, "too large"),
        ("born + big = born", 4113, "days"),
        ("wide < 'a'", 5212, "Unicode"),
    ] {
        let error = sample.passes(filter).unwrap_err();
        assert_eq!(error.code, code, "{error}");
        assert!(error.message.split_once("`: ").unwrap().1.contains(cause), "{error}");
    }
}
