//! Operators, conversions and built-in functions: their values, the types of their columns, and their errors.

use std::fs;

use super::support::Database;
use crate::support::library::{ADS_CDX, ADS_VFP};
use crate::support::{deuce, process, shared};

/// One row, whose fixed-width texts are shorter than their fields.
fn sample() -> Database {
    let database = Database::of_free_tables();
    database.run(
        "CREATE TABLE sample (code Char(6), word VarChar(10), caseless CIChar(6), wide NChar(4), notes Memo, \
           tiny Short, whole Integer, big LongInt, price Numeric(8,2), cash Money, ratio Double(3), born Date, \
           seen TimeStamp, flag Logical, bits Raw(2), absent Integer);
         INSERT INTO sample VALUES ('Ab', 'fig ', 'MiXed', 'я😀', 'a long note', 7, 2000000000, 5000000000, 12.35, \
           1.25, 0.5, '2024-02-29', '2023-01-31 18:05:09.250', TRUE, x'0105', NULL)",
    );
    database
}

/// Each line is an expression, `=>`, and its value, or `!` and the native code of its error.
#[track_caller]
fn check(lines: &str) {
    let database = sample();
    let mut faults = Vec::new();
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (expression, expected) = line.split_once(" =>").unwrap();
        let (found, text) = match database.try_rows(&format!("SELECT {expression} FROM sample")) {
            Ok(rows) => (rows.concat(), String::new()),
            Err(failure) => (format!("!{}", failure.native_code), failure.text),
        };
        if found != expected.trim_start() {
            faults.push(format!("{line}\n    gave {found} {text}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_listed_function_takes_the_listed_number_of_arguments() {
    let Some(shared) = shared() else { return };
    let (database, mut function_count) = (sample(), 0);
    let list = fs::read_to_string(shared.join("abi/sql-functions.tsv")).unwrap();
    for line in list.lines() {
        let [name, "sql", _, least, most, ..] = Vec::from_iter(line.split('\t'))[..] else { continue };
        function_count += 1;
        let first = match name {
            "CONTAINS" | "SCORE" | "SCOREDISTINCT" => {
                database.fails(&format!("SELECT {name}(notes, 'long') FROM sample"), 5042);
                continue;
            }
            // Their arguments are not a list.
            "CAST" | "CONVERT" | "EXTRACT" | "POSITION" => {
                let inside = ["1 AS SQL_CHAR", "1, SQL_CHAR", "DAY FROM born", "'a' IN code"];
                let runs = |inside| database.try_rows(&format!("SELECT {name}({inside}) FROM sample")).is_ok();
                assert!(inside.into_iter().any(runs), "{name}");
                continue;
            }
            "TIMESTAMPADD" | "TIMESTAMPDIFF" => "SQL_TSI_DAY",
            "LASTAUTOINC" => "STATEMENT",
            "NEWIDSTRING" => "N",
            "RECNO" | "DELETED" => "sample",
            _ => "NULL",
        };
        let (least, most): (usize, usize) = (least.parse().unwrap(), most.parse().unwrap_or(usize::MAX));
        for count in 0..9 {
            let rest = if matches!(name, "DTOC" | "TTOC") { "1" } else { "NULL" };
            let arguments = Vec::from_iter((0..count).map(|index| if index == 0 { first } else { rest }));
            let outcome = database.try_rows(&format!("SELECT {name}({}) FROM sample", arguments.join(", ")));
            // The manual's page lets SUBSTRING go without a count.
            let is_allowed = (least..=most).contains(&count) || (name, count) == ("SUBSTRING", 2);
            assert_eq!(outcome.is_ok(), is_allowed, "{name} with {count} arguments: {outcome:?}");
        }
    }
    assert_eq!(function_count, 129);
    database.fails("SELECT PADL(code, 9) FROM sample", 2158);
}

#[test]
fn arithmetic_is_exact_until_a_double_joins_it() {
    check(
        "7 / 2, -7 / 2, -7 % 3, 2 + 3 * 4 => 3|-3|-1|14
         price * 3, price + 0.005, price - 20, price / 4, price % 5 => 37.05|12.355|-7.65|3.088|2.35
         cash * 1.5, cash / 3, ratio * price, 1e0 / 4 => 1.8750|0.4167|6.175|0.25
         0.1 + 0.2, big * 2, whole + big, 3000000000 + 1 => 0.3|10000000000|7000000000|3000000001
         1 / 4.0, 1.0 / 3, CAST(1e-28 AS SQL_NUMERIC(30,30)) > 0 => 0.25|0.33|true
         whole + absent, NULL * 2, -absent => NULL|NULL|NULL
         whole + whole => !2231
         big * big => !2231
         1e308 * 10 => !2232
         cash * big * big => !2232
         0.1234567890123456 * 0.1234567890123456 => !2231
         1 / 0 => !2153
         price % 0 => !2153
         ratio / 0 => !2153
         code + 1 => !2124
         born + born => !2124
         born + 1, 365 + born, born - 60, born - {d '2023-12-31'} => 2024-03-01|2025-02-28|2023-12-31|60
         born + 3000000 => !2111
         6 & 3, 6 | 3, 6 ^ 3, ~5, 1 << 4, -16 >> 2, big & 255, bits & 7, 1 << 99 => 2|7|5|-6|16|-4|0|5|0
         price & 1 => !2124
         bits << 1 => !2124",
    );
}

#[test]
fn a_fixed_width_text_is_padded_but_compares_without_its_padding() {
    check(
        "code + '!', word + '!', CONCAT(code, word) + '!', UPPER(code) + '!' => Ab    !|fig !|Ab    fig !|AB    !
         LEN(code), LENGTH(code), CHAR_LENGTH(word), BIT_LENGTH(code), RIGHT(code, 5) + '!' => 6|2|4|48|b    !
         IIF(flag, code, 'x') + '!', IIF(flag, 'x', code) + '!', COALESCE(NULL, code) + '!' => Ab    !|x!|Ab    !
         code = 'Ab', code = 'Ab  ', word = 'fig', code = 'ab', code = 'A' => true|true|true|false|false
         code > 'Ab' + CHAR(9), code < 'Ab!', '€' < 'é' + RTRIM(code) => true|true|true
         caseless = 'mixed', caseless < 'N', code = 'AB' COLLATE ads_default_ci => true|true|true
         caseless COLLATE ads_default_cs = 'mixed', POSITION('x' IN caseless) => false|3
         caseless = code => !2213
         whole COLLATE ads_default_ci => !2214
         code LIKE 'Ab', code LIKE '_b', code LIKE 'Ab %', code LIKE 'Ab_', code LIKE 'a%' => true|true|true|false|false
         caseless LIKE 'm%D', notes LIKE '%lo%te', code LIKE NULL => true|true|NULL
         '5%' LIKE '_#%' ESCAPE '#', '55' LIKE '_#%' ESCAPE '#', '#' LIKE '##' ESCAPE '#' => true|false|true
         whole LIKE '2%' => !2124
         LEN(wide), CHAR_LENGTH(wide USING CODE_POINTS), OCTET_LENGTH(wide), UPPER(wide) => 4|3|8|Я😀
         born = '02/29/2024', seen > '2023-01-31', born > seen, flag = 1, price > 12 => true|true|true|true|true
         born = 20240229 => !2124
         whole = '2' => !2124
         born = '2023-02-29' => !2112",
    );
}

#[test]
fn casts_keep_the_value_or_say_why_not() {
    check(
        "CAST(price AS SQL_INTEGER), CAST(-2.9e0 AS SQL_INTEGER), CAST(' 42 ' AS SQL_INTEGER) => 12|-2|42
         CAST(price AS SQL_NUMERIC(4,1)), CAST('1e2' AS SQL_DOUBLE), CONVERT(ratio, SQL_MONEY) => 12.4|100|0.5000
         CONVERT(price, SQL_CHAR), CONVERT(0.1e0 + 0.2e0, SQL_CHAR), CONVERT(1e20, SQL_VARCHAR) => 12.35|0.3|1e+20
         CONVERT(born, SQL_CHAR), CONVERT(seen, SQL_CHAR), CONVERT(flag, SQL_CHAR) => 2024-02-29|2023-01-31 18:05:09.250|1
         CAST(notes AS SQL_CHAR(6)), CAST(tiny AS SQL_CHAR(3)) + '!', CAST(tiny AS SQL_VARCHAR(3)) + '!' => a long|7  !|7!
         CAST(seen AS SQL_DATE), CAST(seen AS SQL_TIME), CAST('1:02 pm' AS SQL_TIME) => 2023-01-31|18:05:09.250|13:02:00
         CAST('12/31/1999 23:59:58' AS SQL_TIMESTAMP), CAST(born AS SQL_TIMESTAMP) => 1999-12-31 23:59:58|2024-02-29 00:00:00
         CAST(2 AS SQL_BIT), CAST('A' AS SQL_BINARY), CAST(x'4142' AS SQL_CHAR), CAST(NULL AS SQL_DATE) => true|41|AB|NULL
         x'0000', bits = x'0105', bits < x'02' => 0000|true|true
         CAST(big AS SQL_INTEGER) => !2111
         CAST(price AS SQL_NUMERIC(2,1)) => !2111
         CAST(whole AS SQL_CHAR(3)) => !2102
         CONVERT(REPEAT(notes, 100), SQL_CHAR) => !2102
         CAST(code AS SQL_INTEGER) => !2112
         CAST('24:00' AS SQL_TIME) => !2112
         CAST(born AS SQL_DOUBLE) => !2109",
    );
}

#[test]
fn text_functions() {
    check(
        "LEFT(notes, 3), RIGHT(notes, 4), SUBSTRING(notes, 3, 4), LEFT(notes, -1), SUBSTRING(notes, 40, 1) => a l|note|long||
         RIGHT(word, -1), RIGHT(word, 2), RIGHT(word, 0) => fig|g|
         SUBSTRING(notes, 0, 1) => !2159
         '<' + LTRIM(' a ') + RTRIM(' b ') + ALLTRIM(' c ') + TRIM(' d ') + '>' => <a  bcd>
         TRIM('ab' FROM 'ababcab'), TRIM(LEADING '0' FROM '00700'), TRIM(TRAILING '0' FROM '00700') => c|700|007
         LOCATE('o', notes), AT('o', notes, 5), RAT('n', notes), POSITION('z' IN notes) => 4|9|8|0
         STARTSWITH(code, 'A'), ENDSWITH(code, 'b'), SUBSTRINGOF('on', notes), STARTSWITH(code, 'a') => true|true|true|false
         REPLACE(notes, 'o', '00'), REPLACE(caseless, 'x', ''), INSERT('abcd', 2, 2, '-') => a l00ng n00te|Mied|a-d
         REPEAT('ab', 3), 'a' + SPACE(2) + 'b', REVERSE('abç'), UCASE('éßÿ'), LCASE('ÀB') => ababab|a  b|çba|ÉßŸ|àb
         REPEAT('ab', -1) => !2159
         LENGTH(REPEAT(notes, 2000000000)) => !2155
         ASCII('€'), CHAR(128), ASCII(''), SOUNDEX('Tymczak'), DIFFERENCE('Robert', 'Rupert') => 128|€|0|T522|4
         CHAR(256) => !2159
         '<' + STR(price, 7, 1), STRZERO(-tiny, 4, 0), STR(whole, 3, 0), VAL(' 1.5x') => <   12.4|-007|***|1.5
         HEX2CHAR(bits), CHAR2HEX('0a F'), BASE64ENCODE('Deuce'), BASE64DECODE('AQU=') => 0105|0af0|RGV1Y2U=|0105
         CHAR2HEX('xy') => !2159
         UPPER(whole) => !2159
         UPPER(NULL), LEFT(notes, absent), CONCAT(code, NULL) => NULL|NULL|NULL",
    );
}

#[test]
fn number_functions() {
    check(
        "ROUND(price, 1), ROUND(9.99, 0), ROUND(1250, -2), ROUND(-2.5e0, 0), ROUND(1.005e0, 2) => 12.40|10.00|1300|-3|1.01
         TRUNCATE(price, 1), TRUNCATE(0.29e0, 2), TRUNCATE(-1299, -2), TRUNCATE(1e40, 2) = 1e40 => 12.30|0.29|-1200|true
         CEILING(price), FLOOR(-price), CEILING(-ratio), ABS(-tiny), SIGN(-cash), MOD(17, 5) => 13.00|-13.00|0|7|-1|2
         POWER(2, 10), SQRT(6.25), LOG10(1000), LOG(EXP(2)), DEGREES(PI()), DEGREES(ATAN2(1, 0)) => 1024|2.5|3|2|180|90
         ROUND(SIN(RADIANS(30)), 9), COS(0), ROUND(TAN(1) * COT(1), 9), ACOS(1), ASIN(1) / ATAN(1) => 0.5|1|1|0|2
         SQRT(-1) => !2159
         LOG(0) => !2159
         MOD(1, 0) => !2153
         RAND(5) = RAND(5), RAND() = RAND(), RAND() BETWEEN 0 AND 1 => true|false|true",
    );
}

#[test]
fn date_functions() {
    check(
        "YEAR(born), QUARTER(born), MONTH(born), DAYOFMONTH(born), DAYOFYEAR(born), DAYOFWEEK(born) => 2024|1|2|29|60|5
         DAYNAME(born) + MONTHNAME('2024-05-01'), ISOWEEK('2021-01-03'), WEEK('2021-01-08') => ThursdayMay|53|2
         HOUR(seen), MINUTE('10:42'), SECOND(seen), FRAC_SECOND(seen), EXTRACT(MONTH FROM seen) => 18|42|9|250|1
         DTOS(born), DTOC(born), DTOC(born, 1), TTOC(seen, 3) => 20240229|02/29/2024|20240229|2023-01-31T18:05:09
         STOD('20010203'), CTOD('2/3/2001'), CTOD(''), TSTOD(seen), CTOT('9:30pm') => 2001-02-03|2001-02-03|NULL|2023-01-31|21:30:00
         STOTS('20010203 04:05:06'), CTOTS('02/03/2001') => 2001-02-03 04:05:06|2001-02-03 00:00:00
         CREATETIMESTAMP(2001, 2, 3, 4, 5, 6, 7) => 2001-02-03 04:05:06.007
         CREATETIMESTAMP(2001, 2, 30, 0, 0, 0, 0) => !2159
         TIMESTAMPADD(SQL_TSI_MONTH, 1, seen) => 2023-02-28 18:05:09.250
         TIMESTAMPADD(SQL_TSI_YEAR, -1, born), TIMESTAMPADD(SQL_TSI_HOUR, -1, born) => 2023-02-28 00:00:00|2024-02-28 23:00:00
         TIMESTAMPADD(SQL_TSI_YEAR, 8000, born) => !2111
         TIMESTAMPDIFF(SQL_TSI_DAY, seen, born), TIMESTAMPDIFF(SQL_TSI_MONTH, born, seen) => 393|-12
         TIMESTAMPDIFF(SQL_TSI_YEAR, '2000-06-02', '2010-06-01') => 9
         TIMESTAMPDIFF(SQL_TSI_FRAC_SECOND, seen, born) => !2231
         CURDATE() > born, FRAC_SECOND(CURRENT_TIMESTAMP(0)), TIME() LIKE '__:__:__' => true|0|true
         ABS(TIMESTAMPDIFF(SQL_TSI_HOUR, NOW(), CURRENT_TIMESTAMP_UTC())) <= 14 => true
         NEWID() = NEWID(), NEWIDSTRING(C) LIKE '{________-____-4___-____-____________}' => false|true",
    );
}

#[test]
fn aggregates_skip_null_and_refuse_to_overflow() {
    let database = sample();
    database.run("INSERT INTO sample (code, whole, tiny, price) VALUES ('c', 2000000000, 2, 0.10), (NULL, 1, 2, NULL)");
    let of = |list: &str| format!("SELECT {list} FROM sample");
    assert_eq!(database.row(&of("COUNT(price), SUM(price), AVG(price), AVG(tiny)")), "2|12.45|6.23|3");
    assert_eq!(database.row(&of("MIN(code), MAX(code), GROUP_CONCAT(code)")), "Ab|c|Ab,c");
    assert_eq!(database.row(&of("COUNT(absent), SUM(absent), MIN(absent), AVG(whole)")), "0|NULL|NULL|1333333333");
    assert_eq!(database.row(&of("SUM(CAST(whole AS SQL_NUMERIC))")), "4000000001");
    database.fails(&of("SUM(whole)"), 2231);
    database.fails(&of("SUM(code)"), 2159);
    database.fails(&of("GROUP_CONCAT(code MAX_LENGTH 3)"), 2102);
}

/// A Numeric field has room for a sign, and for a point if it has decimals.
#[test]
fn result_columns_have_the_types_of_the_manual() {
    let database = sample();
    let cases = [
        ("1, 1.234, 12345678901, 1e0, 'abc', TRUE", "Integer Numeric(6,3) Numeric(12,0) Double(15) Char(3) Logical"),
        ("tiny + tiny, whole / 2, big - 1, whole * ratio", "Integer Integer LongInt Double(15)"),
        ("price + 1.5, price * 1.5, price * whole, cash * 2", "Numeric(9,2) Numeric(10,3) Numeric(18,2) Money"),
        ("tiny & tiny, tiny | whole, flag ^ flag, born + 1, born - born", "Short Integer Logical Date Integer"),
        ("code + code, code + word, code + notes, UPPER(code)", "Char(12) VarChar(16) Memo Char(6)"),
        ("LEFT(code, 2), TRIM(code), STR(price, 9, 2), DTOS(born)", "Char(2) VarChar(6) Char(9) Char(8)"),
        ("IIF(flag, 'a', 'abc'), COALESCE(whole, price), IFNULL(born, seen)", "Char(3) Numeric(14,2) TimeStamp"),
        ("ABS(tiny), FLOOR(ratio), ROUND(cash, 2), SQRT(4), YEAR(born)", "Short Double(3) Money Double(15) Integer"),
        (
            "SUM(price), AVG(price), SUM(tiny), AVG(whole), MAX(code)",
            "Numeric(18,2) Numeric(8,2) Integer Integer Char(6)",
        ),
        ("COUNT(*), GROUP_CONCAT(code), NEWID(), NEWIDSTRING(M)", "Integer VarChar(1024) GUID Char(24)"),
    ];
    for (list, expected) in cases {
        let columns = database.columns(&format!("SELECT {list} FROM sample"));
        let types = Vec::from_iter(columns.iter().map(|column| column.split_once(' ').unwrap().1));
        assert_eq!(types.join(" "), expected, "{list}");
    }
}

#[test]
fn literals_and_character_codes_follow_the_programs_code_page() {
    let (folder, sql) =
        (tempfile::tempdir().unwrap(), "SELECT ASCII('я') a, CHAR(255) b, UPPER('я') c, 'é' d FROM system.iota");
    let mut shell = deuce();
    shell.env("DEUCE_ANSI_CODE_PAGE", "1251").arg("sql").arg(folder.path()).args(["--format", "csv", "-c", sql]);
    assert_eq!(Vec::from_iter(process::run(&mut shell).lines()), [r#""a","b","c","d""#, r#"255,"я","Я","é""#]);
}

#[test]
fn what_is_empty_depends_on_the_table() {
    check("EMPTY(absent), EMPTY(tiny), EMPTY(tiny - 7) => true|false|false");
    for (table_type, nullable, expected) in
        [(ADS_CDX, "", ["true|true"; 2]), (ADS_VFP, "NULL", ["true|true", "false|false"])]
    {
        let database = Database::of_free_tables();
        let statement = database.statement();
        statement.set_table_type(table_type);
        let script = format!(
            "CREATE TABLE blanks (n Numeric(4) {nullable}, c Char(2) {nullable});
             INSERT INTO blanks VALUES (0, ''), (NULL, NULL);
             SELECT EMPTY(n), EMPTY(c) FROM blanks"
        );
        assert_eq!(statement.query(&script).rows(), expected);
    }
}
