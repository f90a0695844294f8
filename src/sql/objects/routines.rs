//! Views, procedures, functions and packages.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::guardian;
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_INVALID_OPTION, AE_INVALID_PROPERTY};
use crate::dictionary::{Object, Rights, Securable, kind};
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::sql::change::columns::field_of;
use crate::sql::codes::{BAD_FUNCTION, BAD_VIEW};
use crate::sql::query::{self, Request};
use crate::sql::script::{Execution, Signature};
use crate::sql::syntax::{self, Query};
use crate::value::{CodePage, FieldType};

/// As `AdsDDAddProcedure` takes it.
#[derive(Serialize, Deserialize)]
pub struct NewProcedure {
    pub name: String,
    /// The script, or the name of a library or COM object.
    pub container: String,
    pub function: String,
    pub invoke_option: u32,
    /// In the form of `AdsCreateTable`.
    pub input: String,
    pub output: String,
    /// `None` keeps that of a procedure which is replaced.
    pub comment: Option<String>,
}

/// Its types are spelled as in SQL.
#[derive(Serialize, Deserialize)]
pub struct NewFunction {
    pub name: String,
    pub returns: String,
    pub parameters: String,
    pub body: String,
    pub comment: String,
}

/// The C interface names a function in a package `:package::function`, and the dictionary `package.function`.
pub fn function_name(given: &str) -> String {
    given.strip_prefix(':').map_or_else(|| given.to_owned(), |qualified| qualified.replacen("::", ".", 1))
}

/// Only the syntax is checked, since what a script names may come later.
pub fn check_script(script: &str) -> Result<()> {
    syntax::parse_body(script).map(drop)
}

/// A procedure's parameters as they are stored. `AdsCreateTable` has more names for types than SQL has.
pub fn parameters_text(given: &str, code_page: CodePage) -> Result<String> {
    let store = |text: &str| Signature::read(text, false)?.stored_text(false, code_page);
    store(given).or_else(|_| {
        let layout = Layout::parse(given, code_page)?;
        let fields = layout.fields.iter().map(|field| {
            let (name, kind, length) = (&field.name, field.kind.name(), field.declared_length());
            match field.kind {
                FieldType::Numeric => format!("{name},{kind},{length},{};", field.decimals),
                other if other.fixed_size().is_none() => format!("{name},{kind},{length};"),
                _ => format!("{name},{kind};"),
            }
        });
        store(&fields.collect::<String>())
    })
}

impl Execution<'_> {
    /// Creates the object, or alters the one that it `replaces`.
    pub(in crate::sql) fn put_object(&mut self, kind: &str, name: &str, data: Json, replaces: bool) -> Result<()> {
        let (own, on) = (Securable::Object(kind, name), guardian(kind, name));
        let (on, rights) =
            if replaces || on != own { (on, Rights::ALTER) } else { (Securable::New(kind), Rights::CREATE) };
        self.edit_with(on, rights, &|dictionary| {
            dictionary.require_securable(on)?;
            dictionary.put(kind, name, data.clone(), replaces)
        })
    }

    pub fn add_view(&mut self, name: &str, text: &str, comment: &str) -> Result<()> {
        self.editor()?;
        self.create_view(name, &syntax::parse_query(text)?, text, comment)
    }

    pub(in crate::sql) fn create_view(&mut self, name: &str, query: &Query, text: &str, comment: &str) -> Result<()> {
        self.editor()?.require(Securable::New(kind::VIEW), Rights::CREATE)?;
        if name.starts_with('#') {
            fail!(BAD_VIEW, "a view cannot be temporary");
        }
        self.check_view(query)?;
        let data = json!({ "fmt": 1, "type": "View", "name": name, "sql": text, "comment": comment });
        self.put_object(kind::VIEW, name, data, false)
    }

    pub(in crate::sql) fn check_view(&mut self, query: &Query) -> Result<()> {
        // Without the script's variables, which the view will not have.
        let outer = std::mem::take(&mut self.frame);
        let explained = query::explain(self, Request::Query(query));
        self.frame = outer;
        explained.map(drop)
    }

    pub fn put_procedure(&mut self, new: &NewProcedure, replaces: bool) -> Result<()> {
        let NewProcedure { name, container, function, invoke_option, .. } = new;
        self.editor()?;
        refuse_builtin(name)?;
        let place = invoke_option & !Object::VARYING_OUTPUT;
        let (library, function, body) = match place {
            Object::IN_SCRIPT => check_script(container).map(|()| ("", "", container.as_str()))?,
            Object::IN_LIBRARY | Object::IN_COM_OBJECT if container.trim().is_empty() || function.is_empty() => {
                fail!(AE_INVALID_PROPERTY, "a procedure that is no script needs a library and a function in it")
            }
            Object::IN_LIBRARY | Object::IN_COM_OBJECT => (container.as_str(), function.as_str(), ""),
            _ => fail!(AE_INVALID_OPTION, "{invoke_option:#x} is not a way to invoke a procedure"),
        };
        let mut data = json!({
            "fmt": 1, "type": "Procedure", "name": name, "container": library, "procedure": function, "body": body,
            "input": parameters_text(&new.input, self.code_page())?,
            "output": parameters_text(&new.output, self.code_page())?,
            "invoke_option": place, "varying_output": place != *invoke_option,
        });
        if let Some(comment) = &new.comment {
            data["comment"] = comment.as_str().into();
        }
        self.put_object(kind::PROCEDURE, name, data, replaces)
    }

    pub fn add_function(&mut self, new: &NewFunction) -> Result<()> {
        self.editor()?;
        let (name, code_page) = (function_name(&new.name), self.code_page());
        let [result] = &syntax::parse_parameter_definitions(&format!("result {}", new.returns))?[..] else {
            fail!(BAD_FUNCTION, "a function returns one type");
        };
        field_of("result", &result.data_type, code_page)?;
        check_script(&new.body)?;
        let data = json!({
            "fmt": 1, "type": "Function", "name": name, "container": "", "body": new.body, "comment": new.comment,
            "input": Signature(syntax::parse_parameter_definitions(&new.parameters)?).stored_text(true, code_page)?,
            "return": Signature::type_text(&result.data_type),
        });
        self.put_object(kind::FUNCTION, &name, data, false)
    }

    pub fn add_package(&mut self, name: &str, comment: &str) -> Result<()> {
        let data = json!({ "fmt": 1, "type": "Package", "name": name, "comment": comment });
        self.put_object(kind::PACKAGE, name, data, false)
    }
}

pub(super) fn refuse_builtin(name: &str) -> Result<()> {
    if crate::sql::procedures::require_builtin(name).is_ok() {
        fail!(AE_INVALID_OBJECT_NAME, "{name} is the name of a system procedure");
    }
    Ok(())
}
