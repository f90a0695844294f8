use super::*;

#[test]
fn text_is_cut_and_padded() {
    Sample::filled().assert_texts(&[
        ("UPPER(name + 'ä')", "ABC   ä"),
        ("lower('AÄB')", "aÄb"),
        ("REVERSE(name)", "   cba"),
        ("TRIM(' ' + name) + RTRIM(name)", " abcabc"),
        ("LTRIM(' ' + name)", "abc   "),
        ("ALLTRIM(' ' + name) + ALLTRIM('  ')", "abc"),
        ("LEFT(name, 2) + LEFT(name, -1) + LEFT(var, n)", "abZz"),
        ("RIGHT(name, 4) + RIGHT(name, 0) + RIGHT(var, 9) + RIGHT(var, -1)", "c   ZzZz"),
        ("SUBSTR(name, 2, 2) + SUBSTR(name, 0, 1) + SUBSTR(name, 3)", "bcac   "),
        ("SUBSTR('abcdef', -1, 2) + SUBSTR(name, n, 1) + SUBSTR(name, 2, -1) + SUBSTR(var, -9)", "fZz"),
        ("PAD(var, 3) + PADR(var, 4, '*') + PADL(var, 3) + PADC(var, 5, '*')", "Zz Zz** Zz*Zz**"),
        ("PADL(name, 2) + PADL(n, 4, '0') + PADR(born, 11, '.')", "ab000711/08/2017."),
        ("SPACE(2) + SPACE(small) + REPEAT(var, 3) + REPEAT('', big)", "  ZzZzZz"),
    ]);
}

#[test]
fn text_is_measured_and_searched() {
    Sample::filled().assert_numbers(&[
        ("LEN(name)", 6.0),
        ("LEN(var)", 2.0),
        ("LENGTH(name)", 3.0),
        ("AT('b', 'abcb')", 2.0),
        ("AT('b', 'abcb', 3)", 4.0),
        ("AT('', name) + AT('B', name) + RAT('x', name)", 0.0),
        ("AT('bc', ci)", 2.0),
        ("RAT('b', 'abcb')", 4.0),
        ("DIFFERENCE('Robert', 'Rupert')", 4.0),
        ("DIFFERENCE(name, 'xyz')", 2.0),
    ]);
}

#[test]
fn numbers_are_rounded_and_read() {
    Sample::filled().assert_numbers(&[
        ("ABS(small)", 1.0),
        ("CEILING(-2.1)", -2.0),
        ("FLOOR(-2.1)", -3.0),
        ("SIGN(-3) * 100 + SIGN(0) * 10 + SIGN(real)", -99.0),
        ("ROUND(-2.5, 0)", -3.0),
        ("ROUND(1.255, 2)", 1.26),
        ("ROUND(1234.5, -2)", 1200.0),
        ("ROUND(0, 999) + ROUND(5, -999)", 0.0),
        ("ROUND(1 / 3, 30)", 1.0 / 3.0),
        ("MAX(n, 2) * 10 + MIN(n, 2)", 72.0),
        ("DAY(MAX(born, born + 1)) * 10 + DAY(MIN(born, born + 1))", 98.0),
        ("VAL('  -12.5.1abc')", -12.5),
        ("VAL('1e3') + VAL('') + VAL('-') + VAL(name)", 1.0),
        ("DESCEND(n)", -7.0),
        ("DESCEND(born)", 2_773_742.0),
    ]);
}

#[test]
fn numbers_are_printed() {
    Sample::filled().assert_texts(&[
        ("STR(123)", "       123"),
        ("STR(1, 0)", "         1"),
        ("STR(n)", "          7"),
        ("STR(small)", "    -1"),
        ("STR(amount)", "    1.50"),
        ("STR(cash)", "              19.9900"),
        ("STR(price)", "                   1.50"),
        ("STR(real)", "               1.500000000000000"),
        ("STR(YEAR(born)) + STR(MONTH(born)) + STR(DAY(born))", " 2017 11  8"),
        ("STR(2.5, 2) + STR(-2.5, 3, 0)", " 3 -3"),
        ("STR(1.555, 6, 2)", "  1.55"),
        ("STR(0.05, 5, 3) + STR(-0.001, 5, 2) + STR(9.996, 6, 2)", "0.050 0.00 10.00"),
        ("STR(9223372036854775807, 20)", " 9223372036854775800"),
        ("STR(123456, 3) + STR(1.5, 2, 1) + STR(1.5, 3, 5) + STR(-10, 2)", "**********"),
        ("STRZERO(987, 5, 0) + STRZERO(-1.5, 6, 2)", "00987-01.50"),
    ]);
}

#[test]
fn dates_and_times_have_parts() {
    let sample = Sample::filled();
    sample.assert_numbers(&[
        ("YEAR(stamp)", 2017.0),
        ("QUARTER(born)", 4.0),
        ("MONTH(born)", 11.0),
        ("WEEK(born)", 45.0),
        ("WEEK(STOD('15821015'))", 42.0),
        ("ISOWEEK(STOD('15821015'))", 41.0),
        ("DAY(born)", 8.0),
        ("DAYOFYEAR(born)", 312.0),
        ("DAYOFWEEK(born)", 4.0),
        ("YEAR(STOD('20031302')) + DAYOFWEEK(CTOD('02/30/2003')) + DAY(CTOD('2003-01-02'))", 0.0),
        ("HOUR(clock)", 12.0),
        ("MINUTE(stamp)", 34.0),
        ("SECOND(clock)", 56.0),
        ("FRAC_SECOND(stamp)", 789.0),
        ("HOUR(CTOT('12:00:00am')) + HOUR(CTOT(''))", 0.0),
        ("HOUR(CTOT('12:00:00'))", 12.0),
        ("HOUR(CTOT('1:21:12pm'))", 13.0),
        ("FRAC_SECOND(CTOT('1:25:15.7'))", 7.0),
    ]);
    sample.assert_texts(&[
        ("DAYNAME(born) + DAYNAME(born + 2) + MONTHNAME(born)", "WednesdayFriday   November "),
        ("DTOS(TSTOD(stamp)) + DTOS(STOD('2003010'))", "20171108        "),
        ("DTOC(born) + DTOC(born, 1)", "11/08/201720171108"),
        ("DTOS(CTOD('1/2/2003')) + DTOS(CTOD('01.02.03'))", "2003010219030102"),
        ("TTOC(stamp, 1) + TTOC(stamp, 2) + TTOC(stamp, 3)", "201711081234561234562017-11-08T12:34:56"),
        ("TTOC(CTOTS('02/16/95 2:00pm'), 1) + TTOC(STOTS('19950216'), 1)", "1995021614000019950216000000"),
        ("SYS(11, born)", "2458066"),
    ]);
    sample.assert_all(Some(true), &["stamp = CREATETIMESTAMP(2017, 11, 8, 12, 34, 56, 789)"]);
    assert_eq!(sample.evaluate("CREATETIMESTAMP(2017, 2, 30, 0, 0, 0, 0)").unwrap_err().code, 4012);
}

#[test]
fn the_dialect_gives_the_date_format_and_the_epoch() {
    let sample = Sample::filled();
    for (format, filter) in [
        ("dd.mm.yy", "born = CTOD('8.11.17') AND born = CTOD('08.11.2017') AND DTOC(born) == '08.11.17'"),
        ("CCYYMMDD", "born = CTOD('20171108') AND DTOC(born) == '20171108'"),
        ("YYMMDD", "born = CTOD('171108')"),
    ] {
        let dialect = Dialect { date_format: Some(format.into()), epoch: 1950, ..Dialect::default() };
        let filter = Filter::compile_in(&dialect, filter, &sample.layout).unwrap();
        assert_eq!(filter.passes(&sample.record), Ok(true), "{format}");
    }
}

#[test]
fn values_are_coded() {
    let sample = Sample::filled();
    sample.assert_texts(&[
        ("CHR(65.7) + CHR(256) + CHR(-1)", "A\0ÿ"),
        ("I2BIN(258) + L2BIN(small)", "\x02\x01ÿÿÿÿ"),
        ("HEX2CHAR(raw) + HEX2CHAR(CHAR2HEX(name))", "01AB03ABC0"),
        ("BASE64ENCODE('ab') + BASE64ENCODE(raw)", "YWI=AasD"),
        ("HEX2CHAR(BASE64DECODE('YWI=  '))", "6162"),
        ("SOUNDEX('Robert') + SOUNDEX('Tymczak') + SOUNDEX('Pfister')", "R163T522P236"),
        ("SOUNDEX(name) + SOUNDEX(var) + SOUNDEX('')", "A120Z0000000"),
        ("DESCEND('ab ' + CHR(0))", "Ÿžà\0"),
    ]);
    for expression in ["CHAR2HEX(var)", "BASE64DECODE('*')"] {
        assert_eq!(sample.evaluate(expression).unwrap_err().code, 4009);
    }
}

#[test]
fn values_are_laid_into_pictures() {
    Sample::filled().assert_texts(&[
        ("TRANSFORM(123456, '$999,999')", "$123,456"),
        ("TRANSFORM('to upper', '@!')", "TO UPPER"),
        ("TRANSFORM('5551234', '@R 999-9999')", "555-1234"),
        ("TRANSFORM(name, '!-X')", "A-c"),
        ("TRANSFORM(-cash, '9,999.9')", "  -20.0"),
        ("TRANSFORM(n, '***') + TRANSFORM(1000, '9.9')", "**7*.*"),
        ("TRANSFORM(n, '@BC 999') + TRANSFORM(-n, '@X 9')", "7   CR7 DB"),
        ("TRANSFORM(-n, '@( 999') + TRANSFORM(0, '@Z 99')", "( 7)  "),
        ("TRANSFORM(flag, 'Y') + TRANSFORM(NOT flag, 'L') + TRANSFORM(born, '@D')", "YF11/08/2017"),
    ]);
}

#[test]
fn choices_evaluate_only_what_they_need() {
    let sample = Sample::filled().with("small", &Value::Null);
    sample.assert_numbers(&[
        ("IIF(flag, n, n / 0)", 7.0),
        ("IF(NOT flag, 1, 2)", 2.0),
        ("COALESCE(small, NULL, n, 1)", 7.0),
    ]);
    sample.assert_texts(&[("IIF(flag, 'no', 'yes')", "no")]);
    sample.assert_all(Some(true), &["INLIST(name, 'x', 'abc')", "NOT INLIST(n, 1, 2)", "NOT DESCEND(flag)"]);
    assert_eq!(sample.evaluate("IIF(flag, 1, 'a')").unwrap_err().code, 3009);
}

#[test]
fn a_null_argument_gives_null() {
    let expressions = ["UPPER(name)", "LEFT('a', n)", "STR(n)", "DTOS(born)", "YEAR(born)", "MAX(n, 0)", "DESCEND(n)"];
    Sample::nulls().assert_all(None, &expressions);
}
