//! A `.dbf`: its header, and each value of its records. What can be read and stored again must read the same.
#![no_main]

use ace::error::Result;
use ace::format::{Header, Layout, MemoryFile, Source, TableFormat, dbf};
use ace::value::CodePage;
use deuce_fuzz::plant;

const FIELDS: &str = "c,Char,5;n,Numeric,7,2;d,Date;s,ShortDate;l,Logical;m,Memo;i,Integer;w,NVarChar,2;g,GUID;";
const FOXPRO_FIELDS: &str = "a,AutoInc;v,VarChar,4,NULL;q,VarBinary,3;t,TimeStamp,NULL;y,Money;b,Binary,NULL";

fn sample((format, fields): (TableFormat, &str)) -> Vec<u8> {
    let layout = Layout::parse_with_first_auto_inc(fields, CodePage::WESTERN, format).unwrap().0;
    [dbf::create(&layout, format.memo_format(), 1).unwrap(), layout.blank_record(), layout.placeholder()].concat()
}

fn read(file: &mut MemoryFile) -> Result<()> {
    let header = Header::read(file, CodePage::WESTERN, Some(TableFormat::Cdx))?;
    let (layout, counters) = (&header.layout, header.counters(file)?);
    let _ = Layout::of(layout.fields.clone(), layout.code_page, layout.format)
        .and_then(|layout| dbf::create(&layout, header.memo_format, 1));
    let mut copy = layout.blank_record();
    for number in 1..=counters.slots {
        let record = file.bytes(header.slot_offset(number), layout.record_length)?;
        for field in 0..layout.fields.len() {
            let _ = (layout.is_empty(record, field), layout.stored_text(record, field));
            if let Ok(value) = layout.get(record, field)
                && layout.set(&mut copy, field, &value).is_ok()
                && !layout.is_null(record, field)
                && !matches!(value, ace::value::Value::Double(number) if number.is_nan())
            {
                assert_eq!(layout.get(&copy, field), Ok(value));
            }
        }
    }
    header.write_counters(file, &counters)
}

libfuzzer_sys::fuzz_target!(init: plant("dbf_table", [(TableFormat::Cdx, FIELDS), (TableFormat::Vfp, FOXPRO_FIELDS)].map(sample)), |input: &[u8]| {
    let _ = read(&mut MemoryFile { name: "a.dbf".into(), content: input.to_vec() });
});
