//! From SQL's names of types to fields.

use crate::codes::AE_INVALID_FIELDDEF;
use crate::error::{Error, Result};
use crate::format::{Layout, TableFormat};
use crate::sql::syntax::{ColumnDefinition, TypeName};
use crate::sql::types::codes::{SQL_TYPE_ARGUMENTS, SQL_UNKNOWN_TYPE};
use crate::value::{CodePage, Field, FieldType};

/// Besides each type's own name.
const OTHER_NAMES: [(&str, FieldType); 14] = [
    ("CHAR", FieldType::Character),
    ("CICHAR", FieldType::CiCharacter),
    ("STRING", FieldType::Memo),
    ("BLOB", FieldType::Binary),
    ("SHORT", FieldType::ShortInt),
    ("SMALLINT", FieldType::ShortInt),
    ("INT", FieldType::Integer),
    ("BIGINT", FieldType::LongInt),
    ("LONGLONG", FieldType::LongInt),
    ("DECIMAL", FieldType::Numeric),
    ("FLOAT", FieldType::Double),
    ("BIT", FieldType::Logical),
    ("VARCHARFOX", FieldType::VarChar),
    ("VARBINARYFOX", FieldType::VarBinary),
];

pub fn is_string(data_type: &TypeName) -> bool {
    data_type.name.is("STRING")
}

/// In the form of `AdsCreateTable`, from the type on.
fn type_definition(data_type: &TypeName) -> Result<String> {
    let TypeName { name, size, decimals } = data_type;
    let own = FieldType::ALL.into_iter().filter(|kind| *kind != FieldType::ObsoleteVarChar).map(|it| (it.name(), it));
    let Some((_, kind)) = own.chain(OTHER_NAMES).find(|(known, _)| name.is(known)) else {
        return Err(name.at.error(SQL_UNKNOWN_TYPE, format!("there is no type named {name}")));
    };
    let (least, most) = match kind {
        FieldType::Numeric => (1, 2),
        FieldType::Double | FieldType::CurDouble | FieldType::Money | FieldType::AutoInc => (0, 2),
        _ if kind.fixed_size().is_none() => (1, 1),
        _ => (0, 0),
    };
    let numbers: Vec<_> = size.iter().chain(decimals).map(|number| format!(",{number}")).collect();
    if !(least..=most).contains(&numbers.len()) {
        let wanted = ["no length", "one length", "a length, and perhaps decimals"][most];
        return Err(name.at.error(SQL_TYPE_ARGUMENTS, format!("{name} takes {wanted}")));
    }
    Ok(format!("{}{}", kind.name(), numbers.concat()))
}

/// The name does not pass through the definition's text, where a comma would end it.
fn parse(name: &str, definition: &str, code_page: CodePage, format: TableFormat) -> Result<(Field, u32)> {
    let parsed = Layout::parse_with_first_auto_inc(&format!("column,{definition}"), code_page, format);
    let (mut layout, first_auto_inc) = parsed.map_err(|error| {
        let cause = error.message.rsplit_once("\": ").map_or(&*error.message, |(_, cause)| cause);
        Error::new(AE_INVALID_FIELDDEF, format!("column \"{name}\": {cause}"))
    })?;
    let field = layout.fields.swap_remove(0);
    if format.is_dbf() && !crate::format::dbf::is_field_name(name) {
        let limit = crate::format::dbf::NAME_LIMIT;
        let text = format!("the name {name:?} must be up to {limit} letters, digits and underscores in a DBF");
        return Err(Error::new(AE_INVALID_FIELDDEF, text));
    }
    Ok((
        Field { name: if format.is_dbf() { name.to_ascii_uppercase() } else { name.to_owned() }, ..field },
        first_auto_inc,
    ))
}

/// For a variable or parameter, which holds what the field of an ADT does.
pub fn field_of(name: &str, data_type: &TypeName, code_page: CodePage) -> Result<Field> {
    Ok(parse(name, &type_definition(data_type)?, code_page, TableFormat::Adt)?.0)
}

/// With its first AutoInc value.
pub fn column_field(column: &ColumnDefinition, code_page: CodePage, format: TableFormat) -> Result<(Field, u32)> {
    let mut definition = type_definition(&column.data_type)?;
    let options = [
        (format == TableFormat::Vfp && column.is_nullable == Some(true), ",null"),
        (column.is_untranslated, ",nocptrans"),
        (column.is_compressed, ",compressed"),
    ];
    definition.extend(options.into_iter().filter_map(|(is_given, option)| is_given.then_some(option)));
    parse(&column.name.text, &definition, code_page, format).map_err(|error| column.name.at.mark(error))
}
